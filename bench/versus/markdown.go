package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"statewalk/bench/internal/rig"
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
	rig.MarkdownHeader(w, "statewalk over", "Executions/s", "Messages/s", "Without resumed", "Branches", "Gained", "Its 90% interval", "Subjects")
	for _, m := range r.Means {
		rig.MarkdownRow(w, append(m.cells(m.Arm), number(m.GainedInterval[0])+"× to "+number(m.GainedInterval[1])+"×", strings.Join(m.Subjects, ", "))...)
	}
}

func (s subjectReport) writeMarkdown(w io.Writer, length float64) {
	fmt.Fprintf(w, "\n## %s\n", s.Name)
	rig.MarkdownHeader(w, "Arm", "Runs", "Executions/s", "Messages/s", "Resumed", "Branches", "Gained", "First crash")
	for _, a := range s.Arms {
		rig.MarkdownRow(w, a.Name, strconv.Itoa(len(a.Runs)), spreadText(a.Executions, number), spreadText(a.Messages, number), spreadText(a.ResumedShare, percent),
			spreadText(a.Branches, number), spreadText(a.Gained, number), spreadText(a.FirstCrash, moment.String))
	}

	for _, a := range s.Arms {
		if a.Name == string(aflplusplus) {
			fmt.Fprintf(w, "\nAFL++'s stability is %s. With libdesock, the seeds reach %s of their branches.\n",
				spreadText(rig.SpreadOf(a.Runs, func(r result) float64 { return r.Stability }), percent),
				spreadText(rig.SpreadOf(a.Runs, func(r result) float64 { return r.SeedShare }), percent))
		}
	}

	titles := []string{fmt.Sprintf("Branches of %s", number(float64(s.Arms[0].Runs[0].Branches))), "Seeds"}
	for _, b := range s.Arms[0].Curve[1:] {
		titles = append(titles, moment(b.Seconds).String())
	}
	rig.MarkdownHeader(w, titles...)
	for _, a := range s.Arms {
		cells := []string{a.Name}
		for _, b := range a.Curve {
			cells = append(cells, number(b.Branches.Median))
		}
		rig.MarkdownRow(w, cells...)
	}

	if len(s.Ratios) == 0 {
		return
	}
	rig.MarkdownHeader(w, "statewalk over", "Executions/s", "Messages/s", "Without resumed", "Branches", "Gained", "Has its final coverage by", "Of the time")
	for _, each := range s.Ratios {
		name, share := each.Arm, "-"
		if name == s.BetterPeer {
			name += " (better peer)"
		}
		if each.Reached.Median != never {
			share = percent(float64(each.Reached.Median) / length)
		}
		rig.MarkdownRow(w, append(each.cells(name), spreadText(each.Reached, moment.String), share)...)
	}
}

func (f factors) cells(name string) []string {
	cells := []string{name}
	for _, factor := range []float64{f.Executions, f.Messages, f.Handled, f.Branches, f.Gained} {
		cells = append(cells, number(factor)+"×")
	}
	return cells
}

func spreadText[T ~float64](s rig.Spread[T], format func(T) string) string {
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
	return message.NewPrinter(language.English).Sprintf("%.0f", value)
}
