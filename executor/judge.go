package executor

import (
	"statewalk/executor/internal/agent"
	"statewalk/schemas"
)

// try runs a mutated input, and publishes it if it is a finding, has new coverage or is sampled.
func (b *batch) try(run schemas.Run) error {
	order := b.server.order(run.Input)
	if !b.sparing && (b.traceAll || b.sampler.due(b.job.Thinning)) {
		order = traced(order)
	}
	result, elapsed, err := b.execute(order)
	if err != nil {
		return err
	}
	run.Elapsed, run.Reason = elapsed, schemas.ReasonSample
	b.sampler.note(elapsed, result.Trace, b.job.Thinning)
	if result.Outcome != schemas.OutcomeOK {
		published := b.done.Published
		first := result
		if result, err = b.triage(run, result); err != nil || b.done.Published > published {
			return err
		}
		if result.Outcome != schemas.OutcomeOK {
			return b.emitIfTraced(run, first)
		}
	}
	if b.covered.Covers(result.Coverage) {
		return b.emitIfTraced(run, result)
	}

	// Run it again before believing it. One of the two runs has snapshots, and the other gives the time.
	if order = b.server.order(run.Input); result.Trace == nil {
		order = traced(order)
	}
	again, elapsed, err := b.execute(order)
	if err != nil {
		return err
	}
	if again.Outcome == schemas.OutcomeCrash {
		_, err = b.triage(run, again)
		return err
	}
	withTrace := again
	if again.Trace == nil {
		withTrace, run.Elapsed = result, elapsed
	}
	if again.Outcome == schemas.OutcomeOK {
		if withTrace.Coverage = b.repeated(result.Coverage, again.Coverage); !b.covered.Covers(withTrace.Coverage) {
			run.Reason = schemas.ReasonCoverage
		}
	}
	if run.Reason != schemas.ReasonCoverage && withTrace == again {
		return nil
	}
	return b.emit(executionOf(run, withTrace))
}

// repeated returns the hits of both runs, and notes the edges of the others as unstable.
func (b *batch) repeated(first, second schemas.Coverage) schemas.Coverage {
	var both schemas.Coverage
	differ := func(hit schemas.Hit) {
		one := schemas.Coverage{hit}
		if b.covered.HasEdge(hit.Edge()) && !b.unstable.HasEdge(hit.Edge()) {
			b.unstable.Add(one)
			b.done.Unstable = append(b.done.Unstable, hit.Edge())
		}
		// What fails to repeat twice is noise, and not worth a third look.
		if !b.doubted.Add(one) {
			b.covered.Add(one)
		}
	}
	for len(first) > 0 || len(second) > 0 {
		switch {
		case len(second) == 0 || len(first) > 0 && first[0] < second[0]:
			differ(first[0])
			first = first[1:]
		case len(first) == 0 || second[0] < first[0]:
			differ(second[0])
			second = second[1:]
		default:
			both, first, second = append(both, first[0]), first[1:], second[1:]
		}
	}
	return both
}

func (b *batch) emitIfTraced(run schemas.Run, result *agent.Result) error {
	if result.Trace == nil {
		return nil
	}
	return b.emit(executionOf(run, result))
}
