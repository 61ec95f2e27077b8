package executor

import (
	"time"

	"statewalk/schemas"
)

// One in unzeroedEvery mutated inputs finds garbage in new memory.
const unzeroedEvery = 8

// isUnzeroed picks those inputs among the ones that are forked.
func (b *batch) isUnzeroed(step int) bool { return (int(b.job.ID)+step)%unzeroedEvery == 0 }

// loopsUnzeroed picks whole jobs among those that are run in place, since the memory that their prefix
// allocates needs the garbage too. The other tasks make each input only once, and garbage can hide what it does.
func (b *batch) loopsUnzeroed() bool {
	const first = 2
	return !b.server.options.Unzeroed && b.job.Task == schemas.TaskStacked && b.job.ID%unzeroedEvery == first
}

// A restartBudget rations the cold starts that look for uninitialised reads. Only they have the memory that the
// server allocates while it starts as a plain build does.
type restartBudget struct {
	// paidOff is when the campaign will have run long enough to make up for those so far.
	paidOff time.Time
}

const (
	// Each costs a second start, for the next fork. So they take about 2% of the time.
	restartRepayment = 100
	// restartAdvance lets the seeds and the first new coverage have 100 ms of them at once.
	restartAdvance = 10 * time.Second
)

func (r *restartBudget) affordable() bool { return time.Until(r.paidOff) < restartAdvance }

// pay accounts for a cold execution that began at start, and has just ended.
func (r *restartBudget) pay(start time.Time) {
	if r.paidOff.Before(start) {
		r.paidOff = start
	}
	r.paidOff = r.paidOff.Add(time.Since(start) * restartRepayment)
}
