package executor

import (
	"time"

	"statewalk/executor/internal/triage"
	"statewalk/mutator"
	"statewalk/schemas"
)

// RunVariants runs variants of inputs that the server survives, for about as long as given, so that an analyzer can
// learn what holds state. Without a sandbox it runs none, since the user has agreed only to those inputs.
func (s *Server) RunVariants(inputs []schemas.Input, budget time.Duration, take func(execution *schemas.Execution, number int) error) error {
	if !s.Sandboxed() {
		return nil
	}
	return runVariants(s, schemas.Run{}, inputs, budget, take)
}

// runVariants hands take each variant's execution, with snapshots and with the fields of run. It begins none once
// the time is used up, or after some that crash or hang: fuzzing will find those again, and triage them.
func runVariants(runner triage.Runner, run schemas.Run, inputs []schemas.Input, budget time.Duration, take func(*schemas.Execution, int) error) error {
	const mostFailures = 3
	run.Reason, run.ID.Repeat = schemas.ReasonVariant, 1
	start, failures := time.Now(), 0
	for number, variant := range mutator.Variants(inputs) {
		if time.Since(start) > budget || failures == mostFailures {
			break
		}
		result, err := runner.Execute(runner.Order(variant).Traced())
		if err != nil {
			return err
		}
		if !result.Survived() {
			failures++
			continue
		}
		result.Coverage = nil
		if err := take(result.Execution(run), number); err != nil {
			return err
		}
	}
	return nil
}
