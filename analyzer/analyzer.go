// Package analyzer turns the snapshots of executions into sequences of state IDs.
//
// It is a function from the log to further events. Whatever prefix of those
// reached the log before the process died, a restored Analyzer returns exactly
// the rest. That rests on one rule: executions get their StateSequence in log
// order, each after the events that it caused.
package analyzer

import (
	"errors"
	"fmt"

	"statewalk/analyzer/internal/paper"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// A method decides what is hashed.
type method interface {
	// Digests returns the digest after each delivered message, or nil where the state is unchanged.
	Digests(t *schemas.Trace, delivered int) ([]*tlsh.Digest, error)
}

// An Analyzer holds the states of every inference of one campaign. It is not
// safe for concurrent use.
type Analyzer struct {
	methodName string
	method     method
	// inferences holds those that are calibrated.
	inferences map[schemas.InferenceID]*inference
	jobs       jobLedger

	// While an inference awaits its calibration, all executions are held, so
	// that their sequences stay in log order. held[0] belongs to that inference.
	held []observation

	// lastSource is the position of the last execution that has its sequence.
	lastSource schemas.Position
	// ahead holds restored JobDone records that are not yet known to precede Resume.
	ahead []schemas.Record
}

// An observation is an execution reduced to its digests.
type observation struct {
	run       schemas.Run
	source    schemas.Position
	truncated bool
	// digests has one element per delivered message, all nil if err is set.
	digests []*tlsh.Digest
	err     error
}

// New returns the Analyzer of an empty log.
func New() *Analyzer {
	return &Analyzer{methodName: paper.Name, method: paper.New(), inferences: map[schemas.InferenceID]*inference{}}
}

// Analyze takes the Execution and JobDone records from Resume on, in log order,
// and returns the events to publish, in order. It ignores other records.
//
// An error reports executions with a malformed trace. The events are to be
// published all the same: such an execution never leaves StartState.
func (a *Analyzer) Analyze(record schemas.Record) ([]schemas.Event, error) {
	a.ahead = nil
	var out outbox
	switch e := record.Event.(type) {
	case *schemas.Execution:
		if a.jobs.admit(e.Run.ID) {
			a.accept(a.observe(e, record.Position), &out)
		}
	case *schemas.JobDone:
		a.jobs.finish(e.Job)
		if e.Task == schemas.TaskCalibrate && a.inferences[e.Inference] == nil {
			a.release(&out)
			a.calibrate(e.Inference, nil, &out)
		}
	}
	return out.events, out.err
}

// An outbox gathers the results of one call to Analyze.
type outbox struct {
	events []schemas.Event
	err    error
}

func (a *Analyzer) observe(e *schemas.Execution, source schemas.Position) observation {
	o := observation{run: e.Run, source: source, truncated: e.Trace.Truncated}
	if o.run.Reason != schemas.ReasonRequested && o.run.Reason != schemas.ReasonCoverage || o.run.ID.Repeat > 0 {
		o.run.Coverage = nil
	}
	o.run.Delivered = min(max(e.Run.Delivered, 0), schemas.MaxMessages)
	if o.run.Delivered == e.Run.Delivered {
		o.digests, o.err = a.method.Digests(&e.Trace, o.run.Delivered)
	} else {
		o.err = fmt.Errorf("it claims %d delivered messages", e.Run.Delivered)
	}
	if o.err != nil {
		o.digests = make([]*tlsh.Digest, o.run.Delivered)
		o.err = fmt.Errorf("execution %s at log position %d gets no states, because its trace is malformed: %w", o.run.ID, source, o.err)
	}
	return o
}

func (a *Analyzer) accept(o observation, out *outbox) {
	id := o.run.Inference
	if a.inferences[id] == nil && (len(a.held) == 0 || a.held[0].run.Inference != id) {
		// A calibration that is still open will never be finished: the campaign has moved on.
		a.release(out)
		if o.run.Task == schemas.TaskCalibrate {
			a.held = append(a.held, o)
			return
		}
		a.calibrate(id, nil, out)
	}
	if len(a.held) > 0 {
		a.held = append(a.held, o)
		return
	}
	a.assign(o, out)
}

// release ends the open calibration, if any, and gives the held executions their states.
func (a *Analyzer) release(out *outbox) {
	held := a.held
	a.held = nil
	if len(held) > 0 {
		a.calibrate(held[0].run.Inference, held, out)
	}
	for _, o := range held {
		a.assign(o, out)
	}
}

// calibrate opens an inference, unless it is open.
func (a *Analyzer) calibrate(id schemas.InferenceID, observations []observation, out *outbox) {
	if a.inferences[id] != nil {
		return
	}
	distances := repeatDistances(id, observations)
	c := &schemas.Calibration{Inference: id, Order: 1, Method: a.methodName, Epsilon: threshold(distances), Samples: len(distances)}
	a.inferences[id] = newInference(c)
	out.events = append(out.events, c)
}

func (a *Analyzer) assign(o observation, out *outbox) {
	out.events = append(out.events, a.inferences[o.run.Inference].assign(o)...)
	out.err = errors.Join(out.err, o.err)
	a.lastSource = o.source
}
