package analyzer

import (
	"fmt"
	"math"
	"slices"

	"statewalk/analyzer/internal/mvp"
	"statewalk/analyzer/internal/places"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// maxStates bounds the states of an inference, StartState aside. A server that reaches it has noise in its digests, and
// more states would only slow the scheduler, so further digests get the nearest state however far it is.
const maxStates = 4096

// maxRemembered bounds the digests whose state is known without a search.
const maxRemembered = 4096

// An inference is one assignment of state IDs to digests.
type inference struct {
	id      schemas.InferenceID
	order   uint64
	epsilon int
	// fixed says that the user chose epsilon, so it never rises.
	fixed bool
	// reader is nil for the paper's method.
	reader *places.Reader
	tree   mvp.Tree
	// remembered holds what searches have found since the last change.
	remembered map[tlsh.Digest]schemas.StateID
	// grown has the positions of the mutated executions that have added states under this epsilon, in order.
	grown []schemas.Position
}

// newInference returns a usable inference even with an error, which has the states before the bad one.
func newInference(c *schemas.Calibration) (*inference, error) {
	in := &inference{id: c.Inference, order: c.Order, epsilon: c.Epsilon, fixed: c.Adopted != nil}
	if c.Method == schemas.MethodLearned {
		var err error
		in.reader, err = places.NewReader(c.Learned)
		if err != nil {
			return in, err
		}
	}
	if c.Adopted != nil {
		for i, text := range c.Adopted.Digests {
			digest, err := tlsh.Parse(text)
			if err != nil {
				return in, fmt.Errorf("adopted state %d: %w", i+1, err)
			}
			in.tree.Insert(digest, schemas.StateID(i+1))
		}
	}
	return in, nil
}

func (in *inference) add(added *schemas.StateAdded, digest tlsh.Digest) {
	in.order, in.remembered = in.order+1, nil
	in.tree.Insert(digest, added.State)
	if at, known := slices.BinarySearch(in.grown, added.Source); added.Mutated && !known {
		in.grown = slices.Insert(in.grown, at, added.Source)
	}
}

func (in *inference) setEpsilon(epsilon int) {
	in.order, in.remembered = in.order+1, nil
	in.epsilon, in.grown = epsilon, nil
}

// An Assignment is an execution on its way to a sequence.
type Assignment struct {
	observation *Observation
	states      []schemas.StateID
	orders      []uint64
}

// NewAssignment starts with no message assigned.
func NewAssignment(o *Observation) *Assignment { return &Assignment{observation: o} }

// advance assigns states until a message needs a new one, which it returns without adding it.
func (in *inference) advance(a *Assignment) *schemas.StateAdded {
	o := a.observation
	o.digestsBy(in.reader)
	if a.states == nil {
		a.states = append(make([]schemas.StateID, 0, len(o.digests)+1), schemas.StartState)
		a.orders = append(make([]uint64, 0, len(o.digests)+1), in.order)
	}
	for message := len(a.states); message <= len(o.digests); message++ {
		state := a.states[message-1]
		if digest := o.digests[message-1]; digest != nil {
			var known bool
			state, known = in.nearest(digest)
			if !known {
				return &schemas.StateAdded{
					Inference: in.id, Order: in.order + 1, State: schemas.StateID(in.tree.Len() + 1), Digest: digest.String(),
					Execution: o.run.ID, Source: o.source, Message: message, Mutated: o.run.Task.Mutates(),
				}
			}
		}
		a.states, a.orders = append(a.states, state), append(a.orders, in.order)
	}
	return nil
}

// Sequence is the result, once Replica.Advance has no state to add.
func (a *Assignment) Sequence() *schemas.StateSequence {
	o := a.observation
	return &schemas.StateSequence{Run: o.run, Source: o.source, Truncated: o.truncated, States: a.states, Orders: a.orders}
}

func knownMethod(method string) bool {
	return method == schemas.MethodPaper || method == schemas.MethodLearned
}

// radius is how far a digest may be from its state, given how many there are.
func radius(epsilon, states int) int {
	if states >= maxStates {
		return math.MaxInt
	}
	return epsilon
}

func (in *inference) nearest(digest *tlsh.Digest) (schemas.StateID, bool) {
	if state, ok := in.remembered[*digest]; ok {
		return state, true
	}
	state, ok := in.tree.Nearest(digest, radius(in.epsilon, in.tree.Len()), math.MaxUint32)
	if ok {
		if in.remembered == nil || len(in.remembered) >= maxRemembered {
			in.remembered = map[tlsh.Digest]schemas.StateID{}
		}
		in.remembered[*digest] = state
	}
	return state, ok
}
