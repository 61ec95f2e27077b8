package executor

import (
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/schemas"
)

// leakShare is the share of time for leak checks of inputs without new coverage.
const leakShare = 0.05

func (b *batch) tracesAll() bool { return b.settings.TraceAll && !b.sparing }

// samples reports whether inputs without new coverage are published, for their states.
func (b *batch) samples() bool { return b.settings.Uses(schemas.TechniqueStates) && !b.sparing }

func (b *batch) sampleDue() bool { return b.samples() && b.sampler.due(b.job.Thinning) }

// try runs a mutated input, and publishes it if it is a finding, has new coverage or is sampled.
func (b *batch) try(run schemas.Run) error {
	order := b.server.order(run.Input)
	if b.tracesAll() || b.sampleDue() {
		order = traced(order)
	} else if b.isUnzeroed(run.ID.Step) && !order.Unzeroed {
		if done, err := b.tryUnzeroed(run); done || err != nil {
			return err
		}
	}
	start := time.Now()
	verdict, err := b.judge(run, order)
	b.leakDebt -= time.Since(start)
	switch {
	case err != nil:
	case verdict == schemas.ReasonCoverage:
		err = b.probe(run)
	case verdict == schemas.ReasonSample && b.server.leaks && b.leakDebt <= 0:
		start = time.Now()
		err = b.probe(run)
		b.leakDebt = time.Duration(float64(time.Since(start)) / leakShare)
	}
	return err
}

// tryUnzeroed reports whether that is all that the input is worth. Coverage is taken only from runs with zeroed memory.
func (b *batch) tryUnzeroed(run schemas.Run) (done bool, err error) {
	order := b.server.order(run.Input)
	order.Unzeroed = true
	result, elapsed, err := b.execute(order)
	if err != nil {
		return true, err
	}
	b.sampler.note(elapsed, nil, b.job)
	if result.Outcome != schemas.OutcomeOK {
		result, err = b.triage(run, order, result)
		if err != nil || result.Outcome != schemas.OutcomeOK {
			return true, err
		}
	}
	return b.covered.Covers(result.Coverage), nil
}

// probe runs an input that the server has survived in the ways that not every input is worth.
func (b *batch) probe(run schemas.Run) error {
	order := b.server.order(run.Input)
	order.Unzeroed, order.Leaks = true, b.server.leaks
	if order.Leaks {
		order.Timeout = b.server.patientTimeout()
	}
	if b.restarts.affordable() {
		order.Reset, order.Timeout = schemas.ResetCold, b.server.patientTimeout()
		defer b.restarts.pay(time.Now())
	}
	result, _, err := b.execute(order)
	if err == nil && result.Outcome != schemas.OutcomeOK {
		_, err = b.triage(run, order, result)
	}
	return err
}

// judge carries out the order, and publishes what it is worth. It returns ReasonFinding if the
// server did not survive it, ReasonCoverage for new coverage, and otherwise ReasonSample.
func (b *batch) judge(run schemas.Run, order agent.Order) (schemas.Reason, error) {
	done, err := b.executeTimed(order)
	if err != nil {
		return "", err
	}
	b.sampler.note(done.elapsed, done.Trace, b.job)
	return b.weigh(run, done)
}

// weigh is judge for an order that has been carried out.
func (b *batch) weigh(run schemas.Run, done *timedResult) (_ schemas.Reason, err error) {
	order, result := done.order, done.Result
	run.Elapsed, run.Reason = done.elapsed, schemas.ReasonSample
	if result.Outcome != schemas.OutcomeOK {
		published := b.done.Published
		first := result
		result, err = b.triage(run, order, result)
		if err != nil || b.done.Published > published {
			return schemas.ReasonFinding, err
		}
		if result.Outcome != schemas.OutcomeOK {
			return schemas.ReasonFinding, b.emitIfTraced(run, first)
		}
	}
	if b.covered.Covers(result.Coverage) {
		return run.Reason, b.emitIfTraced(run, result)
	}

	// Run it again before believing it. One of the two runs has snapshots, and the other gives the time.
	order = b.server.order(run.Input)
	if result.Trace == nil {
		order = traced(order)
	}
	again, elapsed, err := b.execute(order)
	if err != nil {
		return "", err
	}
	if again.Outcome == schemas.OutcomeCrash {
		_, err = b.triage(run, order, again)
		return schemas.ReasonFinding, err
	}
	withTrace := again
	if again.Trace == nil {
		withTrace, run.Elapsed = result, elapsed
	}
	if again.Outcome == schemas.OutcomeOK {
		withTrace.Coverage = b.repeated(result.Coverage, again.Coverage)
		if !b.covered.Covers(withTrace.Coverage) {
			run.Reason = schemas.ReasonCoverage
		}
	}
	if run.Reason != schemas.ReasonCoverage && withTrace == again {
		return run.Reason, nil
	}
	return run.Reason, b.emit(executionOf(run, withTrace))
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
