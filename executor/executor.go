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
	// Where trials pick the samples, random ones get one part in randomShare of their usual time.
	randomShare = 4
	// maxFaults in a row end the campaign: the server no longer starts.
	maxFaults = 5
)

// An Executor carries out jobs.
type Executor struct {
	server  *Server
	publish func(schemas.Event) error

	knowledge
	looping
	// scratch, steps and applied are memory that one screening leaves to the next.
	scratch mutator.Scratch
	steps   []int
	applied []string
	// told has the tokens that have been published.
	told     map[string]bool
	sampler  sampler
	restarts restartBudget
	// doubted is what came up once and did not repeat. unstable holds the edges already reported as such.
	doubted, unstable schemas.CoverageSet
	faults            int
	// mapped is the latest inference that it has had a mutating job of.
	mapped schemas.InferenceID
	// mine has the signatures of the findings that this executor minimises, and ignored those that a fork causes.
	mine, ignored map[string]bool
	// suspected has those of the time-outs that were given more time.
	suspected map[string]bool
	// credit is the time spent fuzzing less that spent minimising, and leakDebt the time to fuzz before the next sample for leaks.
	credit, leakDebt time.Duration
}

// New returns an Executor that hands its events to publish.
func New(server *Server, publish func(schemas.Event) error) *Executor {
	return &Executor{
		publish: func(event schemas.Event) error { return publish(server.withoutSecrets(event)) },
		server:  server, mine: map[string]bool{}, ignored: map[string]bool{}, suspected: map[string]bool{},
		knowledge: knowledge{saved: map[schemas.Outcome]int{}, revised: map[string]time.Time{}, learned: map[schemas.InferenceID]*schemas.Learned{}},
		looping:   looping{crashes: map[uint64]*crashSite{}, forCounts: advance}, told: map[string]bool{},
	}
}

// A batch is one job being carried out.
type batch struct {
	*Executor
	job  *schemas.Job
	done schemas.JobDone
	// survived has those of the job's own inputs that neither crash nor hang the server.
	survived []schemas.Input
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
	var err error
	if job.Task.Mutates() {
		err = b.tolerate(b.retrace())
		if err == nil {
			err = b.tolerate(b.minimiseOne())
		}
	}
	// The scheduler sizes jobs by their time, so minimising is no part of it.
	start := time.Now()
	if !job.Task.Mutates() {
		err = b.runInputs()
		if err != nil && e.server.ctx.Err() != nil {
			return errors.Join(err, e.Decline(job, schemas.FateReturned))
		} else if err != nil {
			return errors.Join(err, e.Decline(job, schemas.FateLost))
		}
	} else if err == nil {
		err = b.mutate()
	}
	b.done.Elapsed = time.Since(start)
	b.credit += b.done.Elapsed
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
	inputs, deadline := mutator.New(b.job, b.dictionary), time.Now().Add(max(leastCut, overrun*b.job.Time))
	if b.job.Task == schemas.TaskCompare {
		if err := b.tolerate(b.compare(inputs)); err != nil {
			return err
		}
	}
	finished := false
	if b.server.inUse().Loops() && b.job.Time > 0 {
		deadline = time.Now().Add(b.job.Time)
	}
	if b.server.inUse().Loops() && !b.tracesAll() {
		// A few go the slow way, to be sampled or checked for leaks.
		err := b.fork(inputs, deadline, func() bool { return b.sampleDue() || b.server.leaks && b.leakDebt <= 0 })
		if start := time.Now(); err == nil {
			finished, err = b.screen(inputs, deadline)
			elapsed := time.Since(start)
			b.leakDebt -= elapsed
			if len(b.watched()) > 0 {
				elapsed /= randomShare
			}
			b.sampler.note(elapsed, nil, b.job)
		}
		if err := b.tolerate(err); err != nil {
			return err
		}
	}
	if err := b.fork(inputs, deadline, func() bool { return !finished }); err != nil {
		return err
	}
	b.done.Exhausted = b.job.Start+b.done.Steps >= inputs.Steps()
	return nil
}

// fork takes the next steps one execution at a time, for as long as more says.
func (b *batch) fork(inputs *mutator.Mutator, deadline time.Time, more func() bool) error {
	for ; b.done.Steps < b.job.Count && more() && (b.done.Steps == 0 || time.Now().Before(deadline)); b.done.Steps++ {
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
	return nil
}

// compare runs the parent to see what the server compares.
func (b *batch) compare(inputs *mutator.Mutator) error {
	const maxTokens, maxTold = 128, 4096
	span := agent.Span{First: b.job.Position, End: b.job.Position + min(max(b.job.Span, 0), len(b.job.Parent)-b.job.Position)}
	order := b.server.order(b.job.Parent[:span.End])
	order.Compare, order.Timeout = span, b.server.patientTimeout()
	result, _, err := b.execute(order)
	if err != nil {
		return err
	}
	// To hang up there is new to the server.
	if result.Outcome != schemas.OutcomeOK {
		if _, err := b.triage(b.runOf(schemas.MaxSteps, order.Input), order, result); err != nil {
			return err
		}
	}
	for _, token := range inputs.Compared(slices.DeleteFunc(result.Comparisons, b.server.comparesSecret)) {
		if !b.told[string(token)] && len(b.done.Tokens) < maxTokens && len(b.told) < maxTold {
			b.done.Tokens, b.told[string(token)] = append(b.done.Tokens, token), true
		}
	}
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
	b.faults++
	if b.faults >= maxFaults {
		return fmt.Errorf("%d executions in a row could not be carried out: %w", b.faults, err)
	}
	b.server.options.Notify(fmt.Sprintf("restarting the sandbox after a failed execution: %v", err))
	return nil
}

// runInputs publishes every run of the job's own inputs.
func (b *batch) runInputs() error {
	start := time.Now()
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
	return b.probeSeeds(time.Since(start))
}

func (b *batch) runInput(run schemas.Run) error {
	order := b.server.order(run.Input)
	order.Timeout = b.server.patientTimeout()
	plain, elapsed, err := b.execute(order)
	if err != nil {
		return err
	}
	if plain.Outcome != schemas.OutcomeOK {
		_, err = b.triage(run, order, plain)
		order = b.server.order(run.Input)
	} else if remapped := run.Inference > b.inference && b.covered.Covers(plain.Coverage); run.Task != schemas.TaskConfirm && !remapped {
		err = b.probe(run)
	}
	if err != nil {
		return err
	}
	run.Reason, run.Elapsed = schemas.ReasonRequested, elapsed
	runs := make([]*agent.Result, 1, schemas.CalibrationRuns)
	if run.Task == schemas.TaskCalibrate {
		runs = runs[:schemas.CalibrationRuns]
	}
	for i := range runs {
		runs[i], _, err = b.execute(traced(order))
		if err != nil {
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
	if plain.Outcome == schemas.OutcomeOK {
		b.survived = append(b.survived, run.Input)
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
	return result, time.Since(start), nil
}

// A timedResult is an order that has been carried out.
type timedResult struct {
	order agent.Order
	*agent.Result
	elapsed time.Duration
}

func (b *batch) executeTimed(order agent.Order) (*timedResult, error) {
	result, elapsed, err := b.execute(order)
	return &timedResult{order, result, elapsed}, err
}

func (b *batch) emit(execution *schemas.Execution) error {
	execution.Method = b.settings.Method
	if err := b.publish(execution); err != nil {
		return err
	}
	b.done.Published++
	if fresh := b.noteCoverage(execution.Run); len(fresh) > 0 {
		return b.publish(&schemas.Covered{Inference: b.inference, Coverage: fresh})
	}
	return nil
}
