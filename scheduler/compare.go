package scheduler

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"statewalk/schemas"
)

const (
	// maxToCompare entries wait for their comparisons. The oldest make way.
	maxToCompare = 512
	// A job traces the comparisons of up to compareSpan messages.
	compareSpan = 8
	// maxTokens are kept, and a job gets up to tokensPerJob of them.
	maxTokens, tokensPerJob, longestToken = 1024, 24, 32
)

// comparisons is what is left to trace, and what tracing has found. It outlives an inference.
type comparisons struct {
	// Waiting is a stack: the next job takes the last.
	Waiting []stretch
	// Due is set by a stacked job, so that the two kinds take turns.
	Due    bool
	Tokens [][]byte
}

// A stretch is an entry's messages from First to before End.
type stretch struct{ Entry, First, End int }

// list takes on a seed's messages, or those of a mutant from the first that changed. What is kept for a
// hit count or a transition ran no comparison that the corpus had not.
func (c *comparisons) list(entry *Entry) {
	if entry.Parent >= 0 && !entry.newEdge && entry.newState < 0 {
		return
	}
	for first, end := entry.firstOwn, min(entry.endOwn+2, entry.Delivered); first < end; end -= compareSpan {
		c.Waiting = append(c.Waiting, stretch{entry.ID, max(first, end-compareSpan), end})
	}
	c.Waiting = c.Waiting[max(0, len(c.Waiting)-maxToCompare):]
}

func (c *comparisons) begin(job *schemas.Job) {
	c.Waiting = slices.DeleteFunc(c.Waiting, func(s stretch) bool { return s.Entry == job.Entry && s.First == job.Position })
	c.Due = false
}

func (c *comparisons) learn(tokens [][]byte) {
	for _, token := range tokens {
		known := func(other []byte) bool { return bytes.Equal(other, token) }
		if len(c.Tokens) < maxTokens && len(token) > 0 && len(token) <= longestToken && !slices.ContainsFunc(c.Tokens, known) {
			c.Tokens = append(c.Tokens, token)
		}
	}
}

// someTokens returns tokens that were found one after the other, since neighbours come from the same code.
func (c *comparisons) someTokens(random *rand.Rand) [][]byte {
	if len(c.Tokens) <= tokensPerJob {
		return slices.Clip(c.Tokens)
	}
	start := min(max(random.IntN(len(c.Tokens))-tokensPerJob/2, 0), len(c.Tokens)-tokensPerJob)
	return slices.Clip(c.Tokens[start : start+tokensPerJob])
}
