package executor

import (
	"time"

	"statewalk/internal/bug"
	"statewalk/schemas"
)

// A finding is minimised in rounds between jobs. Each round is published, and
// has twice the time of the one before: 2 s to 32 s.
const (
	firstRound = 2 * time.Second
	maxRounds  = 5
	// price is the credit that a second of minimising takes. One bug can make many findings, and fuzzing must go on.
	price = 4
	// orphanAfter is how long a finding may go without a revision before its executor is taken for dead.
	orphanAfter = 3 * time.Minute
	// One job in adoptEvery looks for such findings, so that not all executors take up the same one.
	adoptEvery = 8
)

// Unfinished reports whether a finding is worth another round of minimising.
func Unfinished(f *schemas.Finding) bool {
	reproduces := f.Verdict == "" || f.Verdict == schemas.VerdictStillThere
	return reproduces && !f.Minimal && f.Rounds < maxRounds && (f.Rounds == 0 || f.Reproduced > 0)
}

func roundTime(f *schemas.Finding) time.Duration { return firstRound << max(f.Rounds, 0) }

// deposit is the credit that a round needs. A crash is mostly done with in a fraction of its first, which so need not wait.
func deposit(f *schemas.Finding) time.Duration {
	if f.Rounds == 0 && !bug.Wanders(f) {
		return 0
	}
	return price * roundTime(f) / 2
}

// nextToMinimise returns the eligible finding that has had the fewest rounds, or nil.
func (k *knowledge) nextToMinimise(eligible func(signature string) bool) (next *schemas.Finding) {
	for _, each := range k.bugs.All() {
		if f := each.Best; Unfinished(f) && eligible(f.Signature) && (next == nil || f.Rounds < next.Rounds) {
			next = f
		}
	}
	return next
}

// minimiseOne does a round if one is due. Minimising gets about a fifth of the time, at most.
func (b *batch) minimiseOne() error {
	finding := b.nextToMinimise(func(signature string) bool {
		return b.mine[signature] || b.job.ID%adoptEvery == 0 && time.Since(b.revised[signature]) > orphanAfter
	})
	if finding == nil || b.credit < deposit(finding) {
		return nil
	}
	start := time.Now()
	defer func() { b.credit -= price * time.Since(start) }()
	b.mine[finding.Signature] = true
	run := b.runOf(b.job.Start, nil)
	run.ID.Repeat = 1
	return b.minimise(finding, run, roundTime(finding))
}

// minimise publishes the next revision, and then its input as run.
func (b *batch) minimise(finding *schemas.Finding, run schemas.Run, budget time.Duration) error {
	revision, err := b.bench().shrink(finding, budget)
	if err != nil {
		return err
	}
	b.noteFinding(revision, time.Now())
	if err := b.publish(revision); err != nil {
		return err
	}
	run.Input, run.Reason = revision.Input, schemas.ReasonMinimised
	return b.trace(run)
}

// Finish minimises, outside any job, the findings that are Unfinished. It begins nothing after the budget is used up.
func (e *Executor) Finish(budget time.Duration) error {
	b := &batch{Executor: e}
	b.absorb()
	for deadline := time.Now().Add(budget); time.Now().Before(deadline); {
		waiting := 0
		finding := b.nextToMinimise(func(string) bool { waiting++; return true })
		if finding == nil {
			break
		}
		run := schemas.Run{ID: finding.Execution, Inference: max(b.inference, b.latest), Task: schemas.TaskStacked, Entry: finding.Entry}
		run.ID.Repeat = schemas.CalibrationRuns + finding.Rounds
		share := max(time.Until(deadline)/time.Duration(waiting), min(firstRound, time.Until(deadline)))
		if err := b.minimise(finding, run, share); err != nil {
			return err
		}
	}
	return nil
}
