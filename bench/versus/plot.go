package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

const plotWidth = 840

func colour(i int) string {
	colours := []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255", "#999933", "#888888"}
	return colours[i%len(colours)]
}

type plot struct{ bytes.Buffer }

func newPlot(title string, height float64) *plot {
	p := &plot{}
	fmt.Fprintf(p, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" font-family="sans-serif" font-size="12">`+"\n", plotWidth, height)
	fmt.Fprintln(p, `<rect width="100%" height="100%" fill="white"/>`)
	p.text(plotWidth/2, 20, "middle", title)
	return p
}

func (p *plot) text(x, y float64, anchor, text string) {
	fmt.Fprintf(p, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, html.EscapeString(text))
}

func (p *plot) line(x1, y1, x2, y2 float64, colour string, width int) {
	fmt.Fprintf(p, `<path d="M%.1f %.1fL%.1f %.1f" stroke="%s" stroke-width="%d"/>`+"\n", x1, y1, x2, y2, colour, width)
}

func (p *plot) finish() []byte { return append(p.Bytes(), "</svg>\n"...) }

func (s subjectReport) coveragePlot(length float64) []byte {
	const left, right, top, bottom, ticks = 60.0, 600.0, 40.0, 360.0, 5
	low, high := math.Inf(1), 0.0
	for _, a := range s.Arms {
		low, high = min(low, a.Curve[0].Branches.Min), max(high, a.Branches.Max)
	}
	step := max(1, math.Ceil((high-low)/ticks))
	x := func(seconds float64) float64 { return left + (right-left)*seconds/length }
	y := func(branches float64) float64 { return bottom - (bottom-top)*(branches-low)/(step*ticks) }

	p := newPlot(s.Name+": branches covered, median and range", bottom+40)
	for i := range ticks + 1 {
		branches, seconds := low+step*float64(i), length*float64(i)/ticks
		p.line(left, y(branches), right, y(branches), "#ddd", 1)
		p.text(left-8, y(branches)+4, "end", number(branches))
		p.text(x(seconds), bottom+20, "middle", moment(seconds).String())
	}
	for i, a := range s.Arms {
		var median, outline []string
		for _, b := range a.Curve {
			at := func(branches float64) string { return fmt.Sprintf("%.1f,%.1f", x(b.Seconds), y(branches)) }
			median = append(median, at(b.Branches.Median))
			outline = append(slices.Insert(outline, 0, at(b.Branches.Min)), at(b.Branches.Max))
		}
		fmt.Fprintf(p, `<polygon points="%s" fill="%s" opacity="0.15"/>`+"\n", strings.Join(outline, " "), colour(i))
		fmt.Fprintf(p, `<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`+"\n", strings.Join(median, " "), colour(i))
		legend := top + 20*float64(i)
		p.line(right+12, legend, right+28, legend, colour(i), 3)
		p.text(right+34, legend+4, "start", a.Name)
	}
	return p.finish()
}

func (s subjectReport) speedPlot() []byte {
	const left, right, top, pitch = 220.0, 760.0, 40.0, 26.0
	first, last := 0.0, 1.0
	for _, a := range s.Arms {
		first, last = min(first, math.Floor(math.Log10(a.Executions.Min))), max(last, math.Ceil(math.Log10(a.Executions.Max)))
	}
	x := func(rate float64) float64 { return left + (right-left)*(math.Log10(rate)-first)/(last-first) }
	bottom := top + pitch*float64(len(s.Arms))

	p := newPlot(s.Name+": executions/s, median and range", bottom+40)
	for power := first; power <= last; power++ {
		rate := math.Pow(10, power)
		p.line(x(rate), top, x(rate), bottom, "#ddd", 1)
		p.text(x(rate), bottom+20, "middle", number(rate))
	}
	for i, a := range s.Arms {
		y := top + pitch*(float64(i)+0.5)
		p.text(left-8, y+4, "end", a.Name)
		p.line(left, y, x(a.Executions.Median), y, colour(i), 16)
		p.line(x(a.Executions.Min), y, x(a.Executions.Max), y, "#333", 2)
		p.text(x(a.Executions.Max)+6, y+4, "start", number(a.Executions.Median))
	}
	return p.finish()
}
