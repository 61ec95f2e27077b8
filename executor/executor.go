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
	// maxJobTime cuts short a job whose inputs turn out slow.
	maxJobTime = time.Second
	// snapshotTime is added to the time-out of an execution with snapshots.
	snapshotTime = 200 * time.Millisecond
	// maxFaults in a row end the campaign: the server no longer starts.
	maxFaults = 5
)

// An Executor carries out jobs.
type Executor struct {
	server  *Server
	publish func(schemas.Event) error

	inference  schemas.InferenceID
	dictionary [][]byte
	traceAll   bool
	// sparing says that sampling is stopped, which overrules traceAll.
	sparing bool
	sampler sampler
	// covered is what has been published, and doubted what came up once and did
	// not repeat. unstable holds the edges already reported as such.
	covered, doubted, unstable, hung schemas.CoverageSet
	signatures                       map[string]bool
	saved                            map[schemas.Outcome]int
	faults                           int
}

// New returns an Executor that hands its events to publish.
func New(server *Server, publish func(schemas.Event) error) *Executor {
	return &Executor{server: server, publish: publish, signatures: map[string]bool{}, saved: map[schemas.Outcome]int{}}
}

// Kinds lists the kinds of event that Apply needs.
func Kinds() []schemas.Kind {
	return []schemas.Kind{schemas.KindCampaign, schemas.KindStateSequence, schemas.KindFinding, schemas.KindSampling}
}

// Apply takes in the settings, and what is known already and need not be published again.
func (e *Executor) Apply(record schemas.Record) {
	switch event := record.Event.(type) {
	case *schemas.Campaign:
		if event.Inference != e.inference {
			e.covered = schemas.CoverageSet{}
		}
		e.inference, e.dictionary, e.traceAll = event.Inference, event.Dictionary, event.Settings.TraceAll
		e.sparing = false
	case *schemas.Sampling:
		e.sparing = event.Stopped
	case *schemas.StateSequence:
		e.noteCoverage(event.Run)
	case *schemas.Finding:
		e.noteFinding(event)
	}
}

func (e *Executor) noteCoverage(run schemas.Run) {
	counts := run.Reason == schemas.ReasonCoverage || run.Task == schemas.TaskCalibrate || run.Task == schemas.TaskImport
	if counts && run.Inference == e.inference && run.Outcome == schemas.OutcomeOK && run.ID.Repeat == 0 {
		e.covered.Add(run.Coverage)
	}
}

func (e *Executor) noteFinding(finding *schemas.Finding) {
	if !e.signatures[finding.Signature] {
		e.signatures[finding.Signature] = true
		e.saved[finding.Outcome]++
	}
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
// ends, a mutating job is closed with the steps taken, and another is left open.
func (e *Executor) Run(job *schemas.Job) error {
	b := &batch{Executor: e, job: job, done: schemas.JobDone{Job: job.ID, Inference: job.Inference, Task: job.Task}}
	start := time.Now()
	var err error
	if job.Task.Mutates() {
		err = b.mutate()
	} else if err = b.runInputs(); err != nil {
		return err
	}
	b.done.Elapsed = time.Since(start)
	return errors.Join(err, e.publish(&b.done))
}

func (b *batch) runOf(step int, input schemas.Input) schemas.Run {
	return schemas.Run{
		ID: schemas.ExecutionID{Job: b.job.ID, Step: step}, Inference: b.job.Inference, Task: b.job.Task,
		Entry: b.job.Entry, Target: b.job.Target, Input: input,
	}
}

func (b *batch) mutate() error {
	inputs, start := mutator.New(b.job, b.dictionary), time.Now()
	for ; b.done.Steps < b.job.Count && (b.done.Steps == 0 || time.Since(start) < maxJobTime); b.done.Steps++ {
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
	if !errors.As(err, &fault{}) || b.server.ctx.Err() != nil {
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
		for {
			err := b.runInput(b.runOf(step, input))
			if err == nil {
				break
			}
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
	b.noteCoverage(execution.Run)
	return nil
}
