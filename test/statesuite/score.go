package statesuite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"statewalk/internal/text"
	"statewalk/schemas"
)

// A Confusion counts samples by their true state and their inferred one. A sample is one delivered message
// of one input. The zero value is empty.
type Confusion struct{ rows map[string]map[string]*cell }

type cell struct {
	inferred string
	samples  int
	// example is the shortest input that ends here.
	example schemas.Input
}

// Add counts the sample that is the last message of input.
func (c *Confusion) Add(truth, inferred string, input schemas.Input) {
	if c.rows == nil {
		c.rows = map[string]map[string]*cell{}
	}
	if c.rows[truth] == nil {
		c.rows[truth] = map[string]*cell{}
	}
	at := c.rows[truth][inferred]
	if at == nil {
		at = &cell{inferred: inferred, example: input}
		c.rows[truth][inferred] = at
	}
	at.samples++
	if input.Size() < at.example.Size() {
		at.example = input
	}
}

// Truths lists the true states that have samples, in order of name.
func (c *Confusion) Truths() []string { return slices.Sorted(maps.Keys(c.rows)) }

// Samples counts those of one true state.
func (c *Confusion) Samples(truth string) (n int) {
	for _, at := range c.rows[truth] {
		n += at.samples
	}
	return n
}

// row has the largest cell first.
func (c *Confusion) row(truth string) []*cell {
	return slices.SortedFunc(maps.Values(c.rows[truth]), func(a, b *cell) int {
		return cmp.Or(cmp.Compare(b.samples, a.samples), cmp.Compare(a.inferred, b.inferred))
	})
}

// A Score says how well "same inferred state" stands for "same true state".
type Score struct {
	Precision, Recall float64
	// States is how many were inferred.
	States int
}

// Score weighs every true state equally: a sample has the weight 1 / (the number of samples of its true
// state), and a pair the product of its two. Pairs are ordered, and a sample is also paired with itself, so
// that both figures are always defined. Of the weight of the pairs that share an inferred state, Precision
// is the part that shares a true state too. Recall is the same the other way round.
//
// So one state for everything has a precision of 1 / (the number of true states). A state for each sample
// has a recall of the mean of 1 / (the number of samples) over the true states. No samples score 0.
func (c *Confusion) Score() Score {
	if len(c.rows) == 0 {
		return Score{}
	}
	var sameBoth, sameInferred float64
	columns := map[string]float64{}
	for _, truth := range c.Truths() {
		samples := float64(c.Samples(truth))
		for _, at := range c.row(truth) {
			weight := float64(at.samples) / samples
			sameBoth += weight * weight
			columns[at.inferred] += weight
		}
	}
	for _, weight := range slices.Sorted(maps.Values(columns)) {
		sameInferred += weight * weight
	}
	// The pairs of each true state weigh 1.
	return Score{Precision: sameBoth / sameInferred, Recall: sameBoth / float64(len(c.rows)), States: len(columns)}
}

// String has the score, and for each true state its largest cells, each with its shortest input.
func (c *Confusion) String() string {
	const shownCells = 5
	var out strings.Builder
	score := c.Score()
	fmt.Fprintf(&out, "precision %.3f, recall %.3f, %s\n", score.Precision, score.Recall, text.Count(score.States, "state"))
	for _, truth := range c.Truths() {
		row := c.row(truth)
		fmt.Fprintf(&out, "  %s: %s in %s\n", truth, text.Count(c.Samples(truth), "sample"), text.Count(len(row), "state"))
		for _, at := range row[:min(len(row), shownCells)] {
			fmt.Fprintf(&out, "  %7d in %-6s %.40q\n", at.samples, at.inferred, [][]byte(at.example))
		}
	}
	return out.String()
}
