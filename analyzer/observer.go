package analyzer

import (
	"cmp"
	"fmt"
	"unsafe"

	"statewalk/analyzer/internal/lens"
	"statewalk/analyzer/internal/paper"
	"statewalk/analyzer/internal/story"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// An Observer reduces executions, which is most of the work and needs no order.
// It is fastest on executions that follow each other, and is not safe for concurrent use.
type Observer struct {
	// Method, if set, replaces the one that each execution names.
	Method string
	paper  *paper.Method
}

// NewObserver returns an Observer.
func NewObserver() *Observer { return &Observer{paper: paper.New()} }

// An Observation is an execution reduced to its digests, or to the story from which any lens gets them.
type Observation struct {
	run       schemas.Run
	source    schemas.Position
	truncated bool
	method    string
	// digests has one element per delivered message: nil where the state is unchanged, and all nil if err is set.
	digests []*tlsh.Digest
	err     error

	story *story.Story
	// readings and digests are those of the last lens that was put on the story.
	lens     *lens.Lens
	readings []*lens.Reading
}

// Observe reduces the execution that is at source in the log.
func (h *Observer) Observe(e *schemas.Execution, source schemas.Position) *Observation {
	o := &Observation{run: e.Run, source: source, truncated: e.Trace.Truncated, method: cmp.Or(h.Method, e.Method)}
	if o.run.Reason != schemas.ReasonRequested && o.run.Reason != schemas.ReasonCoverage || o.run.ID.Repeat > 0 {
		o.run.Coverage = nil
	}
	o.run.Delivered = min(max(e.Run.Delivered, 0), schemas.MaxMessages)
	switch {
	case o.run.Delivered != e.Run.Delivered:
		o.err = fmt.Errorf("it claims %d delivered messages", e.Run.Delivered)
	case o.method == schemas.MethodLearned:
		o.story, o.err = story.Tell(e, o.run.Delivered)
	default:
		o.digests, o.err = h.paper.Digests(&e.Trace, o.run.Delivered)
	}
	if o.err != nil || o.story != nil {
		o.digests = make([]*tlsh.Digest, o.run.Delivered)
	}
	if o.err != nil {
		o.err = fmt.Errorf("execution %s at log position %d gets no states, because its trace is malformed: %w", o.run.ID, source, o.err)
	}
	return o
}

// Err says why the execution's trace is unusable, if it is. It then never leaves StartState.
func (o *Observation) Err() error { return o.err }

// Size is about how many bytes the Observation holds.
func (o *Observation) Size() int {
	const digestBytes = 48
	size := int(unsafe.Sizeof(*o)) + o.run.Input.Size() + 4*len(o.run.Coverage) + digestBytes*len(o.digests)
	if o.story != nil {
		size += len(o.story.Objects) * int(unsafe.Sizeof(schemas.Object{}))
		for _, step := range o.story.Steps {
			size += step.Size()
		}
	}
	return size
}

// through returns the digests under an inference's lens, which is nil for the paper's method.
func (o *Observation) through(l *lens.Lens) []*tlsh.Digest {
	if o.story == nil || l == nil || l == o.lens {
		return o.digests
	}
	o.lens, o.readings = l, l.Read(o.story)
	for i, reading := range o.readings {
		if reading != nil {
			o.digests[i] = reading.Digest
		}
	}
	return o.digests
}
