package scheduler

import (
	"cmp"
	"time"

	"statewalk/schemas"
)

const (
	// minSteps gives even the slowest server more mutants than bookkeeping, and
	// maxSteps bounds the harm of a measurement that was far too low.
	minSteps        = 4
	maxSteps        = 8192
	maxStepsInPlace = 1 << 16
	// unmeasuredStep stands in until something has been timed.
	unmeasuredStep = time.Millisecond
	// smoothing is the inverse of one job's weight in the typical time of a step.
	smoothing = 8
)

// pace learns how long a step of a stacked job takes. Its zero value knows nothing.
type pace struct {
	typical time.Duration
	// byEntry is from each entry's last job.
	byEntry map[int]time.Duration
	// inPlace says that the last job's executor runs inputs in place. There one input can take a hundred times as
	// long as the next, so a job gets more steps than it can take, and the executor stops by the clock.
	inPlace bool
}

func (p *pace) measure(job *schemas.Job, done *schemas.JobDone) {
	perStep := timePerStep(done)
	if perStep == 0 || done.Executions == 0 {
		return
	}
	p.inPlace = done.InPlace > 0 || done.Loops
	if p.inPlace {
		return
	}
	if p.byEntry == nil {
		p.byEntry, p.typical = map[int]time.Duration{}, perStep
	}
	p.byEntry[job.Entry] = perStep
	// One entry whose mutants hang says little about the others.
	p.typical += (min(perStep, 2*p.typical) - p.typical) / smoothing
}

// steps sizes a stacked job on the entry.
func (p *pace) steps(entry *Entry, jobTime time.Duration) int {
	if p.inPlace {
		return maxStepsInPlace
	}
	if perStep, ok := p.byEntry[entry.ID]; ok {
		return stepsFor(perStep, jobTime)
	}
	typical := cmp.Or(p.typical, unmeasuredStep)
	return stepsFor(max(typical, entry.Elapsed), jobTime)
}

// timePerStep is 0 if the job measured nothing.
func timePerStep(done *schemas.JobDone) time.Duration {
	if done.Steps <= 0 || done.Elapsed <= 0 {
		return 0
	}
	return max(done.Elapsed/time.Duration(done.Steps), 1)
}

func stepsFor(perStep, jobTime time.Duration) int {
	return int(min(max(jobTime/perStep, minSteps), maxSteps))
}
