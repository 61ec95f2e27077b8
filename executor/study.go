package executor

import (
	"time"

	"statewalk/mutator"
	"statewalk/schemas"
)

// runProbes hands take the traced runs of the inputs' probes, which are numbered after them. It begins none once
// the time is used up, or after some that crash or hang: fuzzing will find those again, and triage them.
func runProbes(inputs []schemas.Input, budget time.Duration, run func(probe schemas.Input) (*schemas.Execution, error), take func(*schemas.Execution, int) error) error {
	const mostFailures = 3
	start, failures := time.Now(), 0
	for i, probe := range mutator.Probes(inputs) {
		if time.Since(start) > budget || failures == mostFailures {
			break
		}
		execution, err := run(probe)
		switch {
		case err != nil:
		case execution.Run.Outcome != schemas.OutcomeOK:
			failures++
		default:
			execution.Run.Reason, execution.Run.ID.Repeat, execution.Run.Coverage = schemas.ReasonProbe, 1, nil
			err = take(execution, i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RunVariants runs variants of inputs that the server survives, for about as long as given, so that an analyzer can
// learn what holds state. Without a sandbox it runs none, since the user has agreed only to those inputs.
func (s *Server) RunVariants(inputs []schemas.Input, budget time.Duration, take func(execution *schemas.Execution, number int) error) error {
	if s.options.NoSandbox {
		return nil
	}
	return runProbes(inputs, budget, func(probe schemas.Input) (*schemas.Execution, error) {
		result, err := s.execute(traced(s.order(probe)))
		if err != nil {
			return nil, err
		}
		return executionOf(schemas.Run{Input: probe}, result), nil
	}, take)
}

// probeSeeds ends a calibration. It takes as long as the seeds have, or leastProbing.
func (b *batch) probeSeeds(seedsTook time.Duration) error {
	const leastProbing = 5 * time.Second
	if b.job.Task != schemas.TaskCalibrate || b.settings.Method != schemas.MethodLearned {
		return nil
	}
	return b.tolerate(runProbes(b.survived, max(seedsTook, leastProbing), func(probe schemas.Input) (*schemas.Execution, error) {
		result, _, err := b.execute(traced(b.server.order(probe)))
		if err != nil {
			return nil, err
		}
		return executionOf(b.runOf(0, probe), result), nil
	}, func(execution *schemas.Execution, number int) error {
		execution.Run.ID.Step = len(b.job.Inputs) + number
		return b.emit(execution)
	}))
}

// retrace gives the findings their states in an inference that has been opened since the last job.
func (b *batch) retrace() error {
	earlier := b.mapped
	b.mapped = max(b.mapped, b.job.Inference)
	if earlier < b.inference || earlier >= b.job.Inference {
		return nil
	}
	for i, each := range b.bugs.All() {
		// Those of earlier sessions are nobody's.
		if signature := each.Best.Signature; each.Open() && each.Best.Outcome == schemas.OutcomeCrash && (b.mine[signature] || b.revised[signature].IsZero()) {
			run := b.runOf(b.job.Start, each.Best.Input)
			run.ID.Repeat, run.Reason = 2+i, schemas.ReasonMinimised
			if err := b.trace(run); err != nil {
				return err
			}
		}
	}
	return nil
}

// Probe is RunVariants.
func (s *Server) Probe(inputs []schemas.Input, budget time.Duration, take func(*schemas.Execution, int) error) error {
	return s.RunVariants(inputs, budget, take)
}
