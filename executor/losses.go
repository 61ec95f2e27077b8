package executor

import (
	"cmp"
	"time"

	"statewalk/executor/internal/driver"
	"statewalk/schemas"
)

// These are the reasons for a loss that do not come from the driver.
const (
	lateInPlace     = "the server runs into the time-out, or waits for real time"
	differedInPlace = "the input goes another way in place than in a fork"
	comparing       = "inputs of the corpus are compared with a slower reset, since some input has differed"
	tracingAll      = "--trace all needs snapshots of each input"
	onlyForked      = "the server is forked for each input"
)

// countLoss counts mutated inputs that could not be run in place, and the time since start.
func (j *job) countLoss(reason string, inputs int, start time.Time) {
	j.done.Losses.Add(schemas.Loss{Reason: reason, Inputs: int64(inputs), Time: time.Since(start)})
}

// chooseWay gives the job the reset that an input needs.
func (j *job) chooseWay(input schemas.Input) (err error) {
	start, before := time.Now(), j.server.Reset()
	if !j.server.Knows(input) && j.Task.Mutates() {
		defer j.countLoss(comparing, 0, start)
	}
	j.way, err = j.server.WayFor(input)
	if err != nil {
		return fault{err}
	}
	return j.announce(before)
}

// chooseDonors keeps the messages of an input that needs a slower reset out of a job with a faster one. One job in
// eight takes the slower reset instead, so that they are still spliced, at a bounded cost.
func (j *job) chooseDonors() error {
	const every, timeShare = 8, 4
	if j.Task != schemas.TaskStacked || !j.server.InDoubt() {
		return nil
	}
	start, before := time.Now(), j.server.Reset()
	defer j.countLoss(comparing, 0, start)
	fit, slowest, err := j.server.FitDonors(j.Donors, j.way, start.Add(j.Time/timeShare))
	if err != nil {
		return fault{err}
	}
	// The low bits of the seed choose the jobs with schedules.
	if slowest != j.way && j.RandomSeed>>32%every == every-1 {
		j.way = slowest
	} else {
		j.Job = new(*j.Job)
		j.Donors = fit
	}
	return j.announce(before)
}

// announce tells the campaign if the server has given up the reset that it had before.
func (j *job) announce(before schemas.Reset) error {
	if j.server.Reset() == before {
		return nil
	}
	return j.publish(j.server.Ready())
}

// whyNoLoop says why the job is not to try a loop, or returns "".
func (j *job) whyNoLoop() string {
	switch {
	case !j.way.Reset.Loops():
		return cmp.Or(j.way.Reason, onlyForked)
	case j.tracesAll():
		return tracingAll
	}
	return j.refusals.skip()
}

// noteDifference takes the fork of a candidate that went another way in place.
func (j *job) noteDifference(forked *driver.Result, start time.Time) {
	const mostReviewed = 16
	j.done.Differed++
	j.countLoss(differedInPlace, 1, start)
	if len(j.differed) < mostReviewed {
		j.differed = append(j.differed, forked)
	}
}

// review has the driver look into the candidates that differed, if any did. The loop began after first steps.
func (j *job) review(loop *driver.Loop, first int) error {
	const sampled = 7
	if len(j.differed) == 0 {
		return nil
	}
	defer j.countLoss(comparing, 0, time.Now())
	var sample []schemas.Input
	for step := first; step < j.done.Steps; step += (j.done.Steps-first)/sampled + 1 {
		if run, ok := j.mutant(j.Start + step); ok {
			sample = append(sample, run.Input)
		}
	}
	before := j.server.Reset()
	slower, err := loop.Review(j.Parent, j.way.Reset, j.differed, sample)
	if err != nil {
		return fault{err}
	}
	// A walk makes each input once, so the next job takes these steps again.
	if slower && j.Task == schemas.TaskDeterministic {
		j.done.Steps = first
	}
	return j.announce(before)
}

// refusals keeps a server that refuses loop after loop from being asked in every job, which takes time.
type refusals struct {
	last string
	// pause is how many jobs are to go without a loop after another refusal, and left how many still are after the last.
	pause, left int
}

// note takes the end of a loop, with an empty refusal if it has run.
func (r *refusals) note(refusal string) {
	const longestPause = 31
	if refusal == "" {
		*r = refusals{}
		return
	}
	*r = refusals{last: refusal, pause: min(2*r.pause+1, longestPause), left: r.pause}
}

// skip returns the last refusal if the job at hand is to go without a loop.
func (r *refusals) skip() string {
	if r.left == 0 {
		return ""
	}
	r.left--
	return r.last
}
