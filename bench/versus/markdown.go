package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

func (r report) writeMarkdown(w io.Writer) {
	fmt.Fprintf(w, "Runs of %s s, each on one core. Figures are medians, with the range in brackets.\n", number(r.Seconds))
	for _, s := range r.Subjects {
		s.writeMarkdown(w, r.Seconds)
	}
	if len(r.Means) == 0 {
		return
	}
	fmt.Fprint(w, "\n## Geometric means\n")
	header(w, "statewalk over", "Executions/s", "Messages/s", "Without resumed", "Branches", "Gained", "Its 90% interval", "Subjects")
	for _, m := range r.Means {
		row(w, append(m.cells(m.Arm), number(m.GainedInterval[0])+"× to "+number(m.GainedInterval[1])+"×", strings.Join(m.Subjects, ", "))...)
	}
}

func (s subjectReport) writeMarkdown(w io.Writer, length float64) {
	fmt.Fprintf(w, "\n## %s\n", s.Name)
	header(w, "Arm", "Runs", "Executions/s", "Messages/s", "Resumed", "Branches", "Gained", "First crash")
	for _, a := range s.Arms {
		row(w, a.Name, strconv.Itoa(len(a.Runs)), a.Executions.text(number), a.Messages.text(number), a.ResumedShare.text(percent),
			a.Branches.text(number), a.Gained.text(number), a.FirstCrash.text(moment.String))
	}

	titles := []string{fmt.Sprintf("Branches of %s", number(float64(s.Arms[0].Runs[0].Branches))), "Seeds"}
	for _, b := range s.Arms[0].Curve[1:] {
		titles = append(titles, moment(b.Seconds).String())
	}
	header(w, titles...)
	for _, a := range s.Arms {
		cells := []string{a.Name}
		for _, b := range a.Curve {
			cells = append(cells, number(b.Branches.Median))
		}
		row(w, cells...)
	}

	if len(s.Ratios) == 0 {
		return
	}
	header(w, "statewalk over", "Executions/s", "Messages/s", "Without resumed", "Branches", "Gained", "Has its final coverage by", "Of the time")
	for _, each := range s.Ratios {
		name, share := each.Arm, "-"
		if name == s.BetterPeer {
			name += " (better peer)"
		}
		if each.Reached.Median != never {
			share = percent(float64(each.Reached.Median) / length)
		}
		row(w, append(each.cells(name), each.Reached.text(moment.String), share)...)
	}
}

func (f factors) cells(name string) []string {
	cells := []string{name}
	for _, factor := range []float64{f.Executions, f.Messages, f.Handled, f.Branches, f.Gained} {
		cells = append(cells, number(factor)+"×")
	}
	return cells
}

func header(w io.Writer, titles ...string) {
	fmt.Fprintln(w)
	row(w, titles...)
	fmt.Fprintln(w, strings.Repeat("|---", len(titles))+"|")
}

func row(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func (s spread[T]) text(format func(T) string) string {
	if s.Min == s.Max {
		return format(s.Median)
	}
	return fmt.Sprintf("%s (%s to %s)", format(s.Median), format(s.Min), format(s.Max))
}

func (m moment) String() string {
	if m == never {
		return "never"
	}
	return number(float64(m)) + " s"
}

func percent(share float64) string { return number(100*share) + "%" }

// number keeps three digits of a small value, and groups those of a large one.
func number(value float64) string {
	if value < 100 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
