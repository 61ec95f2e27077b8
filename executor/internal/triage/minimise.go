package triage

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"statewalk/executor/internal/driver"
	"statewalk/internal/bug"
	"statewalk/internal/bug/minimize"
	"statewalk/schemas"
)

// quickHangTimeout is the most that a candidate for a smaller hang is given at first.
const quickHangTimeout = 100 * time.Millisecond

// Minimise returns the finding's next revision, with the smallest input that it finds within the budget.
// That input has shown the bug from cold starts, and every time if the finding's own did.
func (t Triager) Minimise(finding *schemas.Finding, budget time.Duration) (*schemas.Finding, error) {
	revision := *finding
	revision.Rounds++
	usual, cold := t.runner.Order(nil).Scheduled(finding.Schedule), t.coldOrder(&revision, nil)
	quick := cold
	quick.Reset = usual.Reset
	if finding.Outcome == schemas.OutcomeHang {
		quick.Timeout = min(usual.Timeout, quickHangTimeout)
	} else if !bug.StoppedInLoop(finding) {
		quick.Timeout = usual.Timeout
	}
	deadline := time.Now().Add(budget)
	// The quick way may accept an input that does not show the bug to a fresh server and a patient client. The slow way is for then.
	for _, order := range []driver.Order{quick, cold} {
		order.Input = finding.Input
		last, err := t.provoke(&revision, order, deadline)
		if err != nil && !errors.Is(err, minimize.ErrDeadline) {
			return nil, err
		}
		if last == nil {
			continue
		}
		smaller, ended := minimize.Conversation(finding.Input, minimize.Until(deadline, func(candidate schemas.Input) (bool, error) {
			order.Input = candidate
			for _, schedule := range schedulesFor(candidate, last) {
				if again, err := t.provoke(&revision, order.Scheduled(schedule), deadline); again != nil || err != nil {
					last = cmp.Or(again, last)
					return again != nil, err
				}
			}
			return false, nil
		}), func(i int) bool { return i+1 < len(last.Replies) && len(last.Replies[i+1]) > 0 })
		if ended != nil && !errors.Is(ended, minimize.ErrDeadline) {
			return nil, ended
		}
		if adopted, err := t.adopt(&revision, smaller, last.Schedule); adopted || err != nil {
			revision.Minimal = ended == nil
			return &revision, err
		}
	}
	return &revision, nil
}

// provoke returns the first run of an order that shows the finding's bug, or nil.
// One that strikes only sometimes gets as many runs as make it unlikely to be missed.
func (t Triager) provoke(finding *schemas.Finding, order driver.Order, deadline time.Time) (*schemas.Finding, error) {
	for run := range tries(finding) {
		if run > 0 && time.Now().After(deadline) {
			return nil, minimize.ErrDeadline
		}
		again, err := t.run(order)
		if err != nil || t.same(finding, again) && bug.Keeps(finding, again) {
			return again, err
		}
	}
	return nil, nil
}

// tries is how many runs miss a bug of the finding's rate about once in a hundred times.
func tries(finding *schemas.Finding) int {
	const missed, most = 0.01, 30
	if finding.Reproduced >= finding.Reruns || finding.Reproduced <= 0 {
		return 1
	}
	// A rate from so few runs may be too high, so it is taken as if a few more had failed.
	rate := float64(finding.Reproduced) / float64(finding.Reruns+reruns)
	return min(most, int(math.Ceil(math.Log(missed)/math.Log(1-rate))))
}

// adopt gives the finding another input and schedule, if that reproduces it about as well as its own.
func (t Triager) adopt(finding *schemas.Finding, input schemas.Input, schedule schemas.Schedule) (bool, error) {
	if slices.EqualFunc(input, finding.Input, bytes.Equal) && finding.Reproduced > 0 && finding.Replies != nil {
		return true, nil
	}
	reliable := finding.Reruns > 0 && finding.Reproduced == finding.Reruns
	runs, agreeing, err := t.measure(finding, t.coldOrder(finding, input).Scheduled(schedule))
	if err != nil || len(agreeing) == 0 || reliable && len(agreeing) < runs {
		return false, err
	}
	finding.Reruns, finding.Reproduced = runs, len(agreeing)
	takeOver(finding, agreeing[0])
	return true, nil
}
