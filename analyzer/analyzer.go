// Package analyzer turns the snapshots of executions into sequences of state IDs.
//
// It is a function from the log to further events. Whatever prefix of those
// reached the log before the process died, a restored Analyzer returns exactly
// the rest. That rests on one rule: executions get their StateSequence in log
// order, each after the events that it caused.
package analyzer

import (
	"errors"

	"statewalk/schemas"
)

// An Analyzer holds the states of every inference of one campaign. It is not
// safe for concurrent use.
type Analyzer struct {
	observer *Observer
	// inferences holds those that are calibrated.
	inferences map[schemas.InferenceID]*inference
	jobs       jobLedger
	// adopted holds what the Campaign events give an inference to start with.
	adopted map[schemas.InferenceID]*schemas.Adoption
	// latest is the last Campaign event's inference. Those up to abandoned have
	// lost an event that their state IDs depend on, and get no more sequences.
	latest, abandoned schemas.InferenceID

	// While an inference awaits its calibration, all executions are held, so
	// that their sequences stay in log order. held[0] belongs to that inference.
	held []*Observation

	// lastSource is the position of the last execution that has its sequence.
	lastSource schemas.Position
	// ahead holds restored JobDone records that are not yet known to precede Resume.
	ahead []schemas.Record
}

// New returns the Analyzer of an empty log.
func New() *Analyzer {
	return &Analyzer{
		observer: NewObserver(), inferences: map[schemas.InferenceID]*inference{}, adopted: map[schemas.InferenceID]*schemas.Adoption{},
	}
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
		return a.Accept(a.observer.Observe(e, record.Position))
	case *schemas.JobDone:
		a.jobs.finish(e.Job)
		if e.Task == schemas.TaskCalibrate && a.inferences[e.Inference] == nil && !a.isAbandoned(e.Inference) {
			a.release(&out)
			a.calibrate(e.Inference, nil, &out)
		}
	}
	return out.events, out.err
}

// Accept is Analyze for an execution that has been observed already.
func (a *Analyzer) Accept(o *Observation) ([]schemas.Event, error) {
	a.ahead = nil
	var out outbox
	if a.jobs.admit(o.run.ID) && !a.isAbandoned(o.run.Inference) {
		a.accept(o, &out)
	}
	return out.events, out.err
}

func (a *Analyzer) isAbandoned(id schemas.InferenceID) bool {
	return a.abandoned > 0 && id <= a.abandoned
}

// An outbox gathers the results of one call to Analyze.
type outbox struct {
	events []schemas.Event
	err    error
}

func (a *Analyzer) accept(o *Observation, out *outbox) {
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
func (a *Analyzer) calibrate(id schemas.InferenceID, observations []*Observation, out *outbox) {
	if a.inferences[id] != nil {
		return
	}
	distances := repeatDistances(id, observations)
	c := &schemas.Calibration{Inference: id, Order: 1, Method: Method, Epsilon: threshold(distances), Samples: len(distances)}
	if adopted := a.adopted[id]; adopted != nil {
		c.Adopted, c.Epsilon, c.Samples = adopted, adopted.Epsilon, 0
	}
	var err error
	a.inferences[id], err = newInference(c)
	out.err = errors.Join(out.err, err)
	out.events = append(out.events, c)
}

func (a *Analyzer) assign(o *Observation, out *outbox) {
	out.events = append(out.events, a.inferences[o.run.Inference].assign(o)...)
	out.err = errors.Join(out.err, o.err)
	a.lastSource = o.source
}
