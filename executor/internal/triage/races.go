package triage

import (
	"statewalk/executor/internal/driver"
	"statewalk/schemas"
)

// A schedule gives another order of threads once the input or the build has changed. So other seeds are
// tried: fewSeeds for each smaller input, and manySeeds where a finding would otherwise be flaky or count as fixed.
const fewSeeds, manySeeds = 6, 64

// otherSchedule returns the schedule of that number among those that are tried in place of one.
func otherSchedule(like schemas.Schedule, number int) schemas.Schedule {
	return schemas.NumberedSchedule(uint64(like.Seed)<<32, number, like.From)
}

// unscheduledOrder is coldOrder without the finding's schedule.
func (t Triager) unscheduledOrder(finding *schemas.Finding) driver.Order {
	plain := *finding
	plain.Schedule = schemas.Schedule{}
	return t.coldOrder(&plain, finding.Input)
}

// always returns what so many runs of an order showed, or nil as soon as one does not end in the finding's bug.
func (t Triager) always(finding *schemas.Finding, order driver.Order, runs int) (agreeing []*schemas.Finding, err error) {
	for range runs {
		again, err := t.run(order)
		if err != nil || !t.same(finding, again) {
			return nil, err
		}
		agreeing = append(agreeing, again)
	}
	return agreeing, nil
}

// dropNeedlessSchedule takes away the schedule of a finding that shows without. A schedule that the user has given stays.
func (t Triager) dropNeedlessSchedule(finding *schemas.Finding) error {
	order := t.unscheduledOrder(finding)
	if finding.Schedule.IsZero() || order.Schedule != 0 {
		return nil
	}
	agreeing, err := t.always(finding, order, rerunsOf(finding))
	if len(agreeing) > 0 {
		finding.Schedule = schemas.Schedule{}
	}
	return err
}

// findSchedule looks for one under which a flaky finding always shows, and returns the runs that say so, or nil.
// A bug that is flaky for another reason, and shows in some runs whatever the schedule, ends the search early.
func (t Triager) findSchedule(finding *schemas.Finding) ([]*schemas.Finding, error) {
	const mostLetdowns = 3
	order, letdowns := t.coldOrder(finding, finding.Input), 0
	for number := 0; number < manySeeds && letdowns < mostLetdowns; number++ {
		scheduled := order.Scheduled(otherSchedule(finding.Schedule, number))
		first, err := t.always(finding, scheduled, 1)
		if err != nil {
			return nil, err
		}
		if len(first) == 0 {
			continue
		}
		// It is known to be flaky, so a few runs in a row would prove little.
		runs := flakyReruns
		if finding.Outcome == schemas.OutcomeHang {
			runs = hangReruns
		}
		if steady, err := t.always(finding, scheduled, runs); len(steady) > 0 || err != nil {
			return steady, err
		}
		letdowns++
	}
	return nil, nil
}

// schedulesFor lists those to try for a smaller input, given the last run that showed the bug. The messages that are gone
// may have come before the schedule or under it. It has only the zero Schedule if the bug needs none.
func schedulesFor(smaller schemas.Input, last *schemas.Finding) []schemas.Schedule {
	if last.Schedule.IsZero() {
		return []schemas.Schedule{{}}
	}
	moved := last.Schedule
	moved.From = max(moved.From-(len(last.Input)-len(smaller)), 0)
	all := []schemas.Schedule{moved}
	if moved != last.Schedule && last.Schedule.From <= len(smaller) {
		all = append(all, last.Schedule)
	}
	for number := range fewSeeds {
		all = append(all, otherSchedule(moved, number))
	}
	return all
}
