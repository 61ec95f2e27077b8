package analyzer

import (
	"fmt"

	"statewalk/analyzer/internal/paper"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// Method names what is hashed.
const Method = paper.Name

// A method decides what is hashed.
type method interface {
	// Digests returns the digest after each delivered message, or nil where the state is unchanged.
	Digests(t *schemas.Trace, delivered int) ([]*tlsh.Digest, error)
}

// An Observer hashes executions, which is most of the work and needs no order.
// It is fastest on executions that follow each other, and is not safe for concurrent use.
type Observer struct{ method method }

// NewObserver returns an Observer.
func NewObserver() *Observer { return &Observer{paper.New()} }

// An Observation is an execution reduced to its digests.
type Observation struct {
	run       schemas.Run
	source    schemas.Position
	truncated bool
	// digests has one element per delivered message, all nil if err is set.
	digests []*tlsh.Digest
	err     error
}

// Observe hashes the execution that is at source in the log.
func (h *Observer) Observe(e *schemas.Execution, source schemas.Position) *Observation {
	o := &Observation{run: e.Run, source: source, truncated: e.Trace.Truncated}
	if o.run.Reason != schemas.ReasonRequested && o.run.Reason != schemas.ReasonCoverage || o.run.ID.Repeat > 0 {
		o.run.Coverage = nil
	}
	o.run.Delivered = min(max(e.Run.Delivered, 0), schemas.MaxMessages)
	if o.run.Delivered == e.Run.Delivered {
		o.digests, o.err = h.method.Digests(&e.Trace, o.run.Delivered)
	} else {
		o.err = fmt.Errorf("it claims %d delivered messages", e.Run.Delivered)
	}
	if o.err != nil {
		o.digests = make([]*tlsh.Digest, o.run.Delivered)
		o.err = fmt.Errorf("execution %s at log position %d gets no states, because its trace is malformed: %w", o.run.ID, source, o.err)
	}
	return o
}

// Err says why the execution's trace is unusable, if it is. It then never leaves StartState.
func (o *Observation) Err() error { return o.err }
