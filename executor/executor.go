package executor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/mutator"
	"statewalk/schemas"
)

const (
	// A job whose inputs turn out slow is cut short at overrun times its Time, but not before leastCut.
	overrun, leastCut = 3, time.Second
	// snapshotTime is added to the time-out of an execution with snapshots.
	snapshotTime = 200 * time.Millisecond
	// maxFaults in a row end the campaign: the server no longer starts.
	maxFaults = 5
)

// An Executor carries out jobs.
type Executor struct {
	server  *Server
	publish func(schemas.Event) error

	knowledge
	sampler sampler
	// doubted is what came up once and did not repeat. unstable holds the edges already reported as such.
	doubted, unstable schemas.CoverageSet
	faults            int
}

// New returns an Executor that hands its events to publish.
func New(server *Server, publish func(schemas.Event) error) *Executor {
	return &Executor{server: server, publish: publish, knowledge: knowledge{signatures: map[string]bool{}, saved: map[schemas.Outcome]int{}}}
}

// A batch is one job being carried out.
type batch struct {
	*Executor
	job  *schemas.Job
	done schemas.JobDone
}

// A fault is an execution that statewalk failed to carry out.
type fault struct{ error }

func (f fault) Unwrap() error { return f.error }

// Run carries out a job and publishes its events. When the Server's context
// ends, a mutating job is closed with the steps taken, and another is returned.
func (e *Executor) Run(job *schemas.Job) error {
	if err := refusal(job); err != nil {
		e.server.options.Notify(fmt.Sprintf("warning: job %d is set aside, since %v", job.ID, err))
		return e.Decline(job, schemas.FateSetAside)
	}
	b := &batch{Executor: e, job: job, done: schemas.JobDone{Job: job.ID, Inference: job.Inference, Task: job.Task}}
	b.absorb()
	start := time.Now()
	var err error
	if job.Task.Mutates() {
		err = b.mutate()
	} else if err = b.runInputs(); err != nil && e.server.ctx.Err() != nil {
		return errors.Join(err, e.Decline(job, schemas.FateReturned))
	} else if err != nil {
		return errors.Join(err, e.Decline(job, schemas.FateLost))
	}
	b.done.Elapsed = time.Since(start)
	return errors.Join(err, e.publish(&b.done))
}

func refusal(job *schemas.Job) error {
	if job.Tries >= schemas.MaxTries {
		return fmt.Errorf("%d executors died or fell silent over it", job.Tries)
	}
	return job.Check()
}

// Decline closes a job without running it.
func (e *Executor) Decline(job *schemas.Job, fate schemas.Fate) error {
	return e.publish(&schemas.JobDone{Job: job.ID, Inference: job.Inference, Task: job.Task, Fate: fate})
}

func (b *batch) runOf(step int, input schemas.Input) schemas.Run {
	return schemas.Run{
		ID: schemas.ExecutionID{Job: b.job.ID, Step: step}, Inference: b.job.Inference, Task: b.job.Task,
		Entry: b.job.Entry, Target: b.job.Target, Input: input,
	}
}

func (b *batch) mutate() error {
	inputs, start := mutator.New(b.job, b.dictionary), time.Now()
	cut := max(leastCut, overrun*b.job.Time)
	for ; b.done.Steps < b.job.Count && (b.done.Steps == 0 || time.Since(start) < cut); b.done.Steps++ {
		step := b.job.Start + b.done.Steps
		if step >= inputs.Steps() {
			break
		}
		input, operators, ok := inputs.Input(step)
		if !ok {
			continue
		}
		run := b.runOf(step, input)
		run.Operators = operators
		b.countOperators(operators)
		if err := b.tolerate(b.try(run)); err != nil {
			return err
		}
	}
	b.done.Exhausted = b.job.Start+b.done.Steps >= inputs.Steps()
	return nil
}

// countOperators counts an input once for each operator, however often that was applied.
func (b *batch) countOperators(operators []string) {
	for i, name := range operators {
		if slices.Contains(operators[:i], name) {
			continue
		}
		at, found := slices.BinarySearchFunc(b.done.Operators, name, func(use schemas.OperatorUse, name string) int {
			return strings.Compare(use.Name, name)
		})
		if !found {
			b.done.Operators = slices.Insert(b.done.Operators, at, schemas.OperatorUse{Name: name})
		}
		b.done.Operators[at].Inputs++
	}
}

// tolerate drops the error of a single fault, so that no one execution ends a campaign.
func (b *batch) tolerate(err error) error {
	if !errors.As(err, &fault{}) || errors.Is(err, errRebuilt) || b.server.ctx.Err() != nil {
		return err
	}
	b.done.Faults++
	if b.faults++; b.faults >= maxFaults {
		return fmt.Errorf("%d executions in a row could not be carried out: %w", b.faults, err)
	}
	b.server.options.Notify(fmt.Sprintf("restarting the sandbox after a failed execution: %v", err))
	return nil
}

// runInputs publishes every run of the job's own inputs.
func (b *batch) runInputs() error {
	for step, input := range b.job.Inputs {
		// The scheduler waits for each of these, so a fault is not a reason to skip one.
		for faults := 0; ; faults++ {
			err := b.runInput(b.runOf(step, input))
			if err == nil {
				break
			}
			// Its first run may work each time, and only the one with snapshots fail.
			b.faults = max(b.faults, faults)
			if err := b.tolerate(err); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) runInput(run schemas.Run) error {
	order := b.server.order(run.Input)
	order.Timeout = b.patientTimeout()
	plain, elapsed, err := b.execute(order)
	if err != nil {
		return err
	}
	if plain.Outcome != schemas.OutcomeOK {
		if _, err := b.triage(run, plain); err != nil {
			return err
		}
		order = b.server.order(run.Input)
	}
	run.Reason, run.Elapsed = schemas.ReasonRequested, elapsed
	runs := make([]*agent.Result, 1, schemas.CalibrationRuns)
	if run.Task == schemas.TaskCalibrate {
		runs = runs[:schemas.CalibrationRuns]
	}
	for i := range runs {
		if runs[i], _, err = b.execute(traced(order)); err != nil {
			return err
		}
	}
	for i, result := range runs {
		run.ID.Repeat = i
		if err := b.emit(executionOf(run, result)); err != nil {
			return err
		}
		if plain.Outcome == schemas.OutcomeOK && result.Outcome == schemas.OutcomeOK {
			b.repeated(plain.Coverage, result.Coverage)
		}
	}
	return nil
}

// execute runs an input and counts it.
func (b *batch) execute(order agent.Order) (*agent.Result, time.Duration, error) {
	start := time.Now()
	result, err := b.server.execute(order)
	if err != nil {
		return nil, 0, fault{err}
	}
	b.absorb()
	b.faults = 0
	b.done.Executions++
	b.done.Messages += result.Delivered
	switch result.Outcome {
	case schemas.OutcomeCrash:
		b.done.Crashes++
	case schemas.OutcomeHang:
		b.done.Timeouts++
	}
	return result, time.Since(start), nil
}

func (b *batch) emit(execution *schemas.Execution) error {
	if err := b.publish(execution); err != nil {
		return err
	}
	b.done.Published++
	if fresh := b.noteCoverage(execution.Run); len(fresh) > 0 {
		return b.publish(&schemas.Covered{Inference: b.inference, Coverage: fresh})
	}
	return nil
}
