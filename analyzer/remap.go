package analyzer

import (
	"time"

	"statewalk/schemas"
)

// Running an input again, and reading its snapshots, takes as long as several plain runs: the more, the faster the
// server is for the size of its memory. The upper bound keeps a pause from being taken for work.
const leastRunsToRemap, mostRunsToRemap = 4, 16

// remapCost estimates how long the corpus of one inference takes to run again, from how long that took when the
// inference opened.
type remapCost struct {
	// corpus is the time of a plain run of every input.
	corpus time.Duration
	// When the last input was imported, corpus stood at imported, and the inference had lasted for took.
	imported, took time.Duration
}

// note takes an execution that was stored when the inference had lasted for age.
func (c *remapCost) note(run *schemas.Run, age time.Duration) {
	if run.Reason == schemas.ReasonSample || run.ID.Repeat > 0 {
		return
	}
	c.corpus += run.Elapsed
	if run.Task == schemas.TaskImport {
		c.imported, c.took = c.corpus, age
	}
}

func (c *remapCost) estimate() time.Duration {
	runs := float64(c.took) / float64(c.imported+1)
	return time.Duration(min(max(runs, leastRunsToRemap), mostRunsToRemap) * float64(c.corpus))
}
