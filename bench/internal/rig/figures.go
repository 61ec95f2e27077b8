package rig

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Spread sums up the values that several runs gave for one figure.
type Spread[T ~float64] struct {
	Median T `json:"median"`
	Min    T `json:"min"`
	Max    T `json:"max"`
}

// SpreadOf sums up a figure of at least one run.
func SpreadOf[Run any, T ~float64](runs []Run, figure func(Run) T) Spread[T] {
	values := make([]T, len(runs))
	for i, run := range runs {
		values[i] = figure(run)
	}
	return Spread[T]{Median(values), slices.Min(values), slices.Max(values)}
}

// Median needs at least one value.
func Median[T ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A Series is one figure, sampled at even intervals over a run.
type Series []float64

// Mean is that of the samples between two shares of the run, or of the next one if there is none. An empty series has NaN.
func (s Series) Mean(from, to float64) float64 {
	first, end := int(from*float64(len(s))), int(to*float64(len(s)))
	part := s[first:min(max(end, first+1), len(s))]
	var sum float64
	for _, sample := range part {
		sum += sample
	}
	return sum / float64(len(part))
}

// Middle is the mean of the tenth around the middle of the run. A tenth evens out the garbage collector's rise and fall.
func (s Series) Middle() float64 { return s.Mean(0.45, 0.55) }

// Growth is the share by which the mean of the last tenth exceeds Middle.
func (s Series) Growth() float64 { return s.Mean(0.9, 1)/s.Middle() - 1 }

// NewTable aligns tab-separated cells on stdout. Defer its Flush: a long benchmark's rows are worth having even if it fails.
func NewTable() *tabwriter.Writer { return tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0) }

// MarkdownHeader starts a table, after an empty line.
func MarkdownHeader(w io.Writer, titles ...string) {
	fmt.Fprintln(w)
	MarkdownRow(w, titles...)
	fmt.Fprintln(w, strings.Repeat("|---", len(titles))+"|")
}

// MarkdownRow adds a row to the table that MarkdownHeader started.
func MarkdownRow(w io.Writer, cells ...string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}
