package analyzer

import (
	"fmt"
	"math"

	"statewalk/analyzer/internal/mvp"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// maxStates bounds the states of an inference, StartState aside. A server that
// reaches it has noise in its digests, and more states would only slow the
// scheduler, so further digests get the nearest state however far it is.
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
	tree  mvp.Tree
	// remembered holds what searches have found since the last change.
	remembered map[tlsh.Digest]schemas.StateID
	// row is how many mutated inputs in a row have added states, and grew
	// whether the execution at hand has.
	row  int
	grew bool
	// published holds the changes that are in the log ahead of the sequence of
	// the execution that caused them. They are applied as that execution is
	// analysed again, so that each message sees the states that it saw before.
	published []change
}

// A change adds a state, or else sets epsilon.
type change struct {
	added   *schemas.StateAdded
	digest  tlsh.Digest
	epsilon int
}

// newInference returns a usable inference even with an error, which has the states before the bad one.
func newInference(c *schemas.Calibration) (*inference, error) {
	in := &inference{id: c.Inference, order: c.Order, epsilon: c.Epsilon, fixed: c.Adopted != nil}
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

func (in *inference) apply(c change) {
	in.order++
	in.remembered = nil
	if c.added != nil {
		in.tree.Insert(c.digest, c.added.State)
		in.grew = true
	} else {
		in.epsilon, in.row, in.grew = c.epsilon, 0, false
	}
}

func (in *inference) catchUp() {
	for _, c := range in.published {
		in.apply(c)
	}
	in.published = nil
}

// finish closes the execution at hand.
func (in *inference) finish(task schemas.Task) {
	switch {
	case !task.Mutates():
	case in.grew:
		in.row++
	default:
		in.row = 0
	}
	in.grew = false
}

// assign applies and returns the changes that an execution causes, and then its sequence.
func (in *inference) assign(o *Observation) []schemas.Event {
	var events []schemas.Event
	s := &schemas.StateSequence{
		Run: o.run, Source: o.source, Truncated: o.truncated,
		States: append(make([]schemas.StateID, 0, len(o.digests)+1), schemas.StartState),
		Orders: append(make([]uint64, 0, len(o.digests)+1), in.order),
	}
	state := schemas.StartState
	for i, digest := range o.digests {
		if digest != nil {
			var known bool
			if state, known = in.lookUp(digest, o.run.ID, i+1); !known {
				state = schemas.StateID(in.tree.Len() + 1)
				added := &schemas.StateAdded{
					Inference: in.id, Order: in.order + 1, State: state, Digest: digest.String(),
					Execution: o.run.ID, Source: o.source, Message: i + 1,
				}
				in.apply(change{added: added, digest: *digest})
				events = append(events, added)
			}
		}
		s.States, s.Orders = append(s.States, state), append(s.Orders, in.order)
	}
	in.catchUp()
	if !in.fixed && o.run.Task.Mutates() && in.grew && in.row+1 >= rowToRaise && in.epsilon < maxEpsilon {
		in.apply(change{epsilon: min(in.epsilon+epsilonStep, maxEpsilon)})
		events = append(events, &schemas.EpsilonChanged{Inference: in.id, Order: in.order, Epsilon: in.epsilon})
	}
	in.finish(o.run.Task)
	return append(events, s)
}

// lookUp finds the state of the digest after a message, unless it needs a new one.
func (in *inference) lookUp(digest *tlsh.Digest, execution schemas.ExecutionID, message int) (schemas.StateID, bool) {
	if len(in.published) > 0 {
		if c := in.published[0]; c.added != nil && c.added.Execution == execution && c.added.Message == message {
			in.apply(c)
			in.published = in.published[1:]
			return c.added.State, true
		}
	}
	state, ok := in.nearest(digest)
	if !ok && len(in.published) > 0 {
		// The build that published them hashed differently. The log stands.
		in.catchUp()
		return in.lookUp(digest, execution, message)
	}
	return state, ok
}

func (in *inference) nearest(digest *tlsh.Digest) (schemas.StateID, bool) {
	if state, ok := in.remembered[*digest]; ok {
		return state, true
	}
	radius := in.epsilon
	if in.tree.Len() >= maxStates {
		radius = math.MaxInt
	}
	state, ok := in.tree.Nearest(digest, radius)
	if ok {
		if in.remembered == nil || len(in.remembered) >= maxRemembered {
			in.remembered = map[tlsh.Digest]schemas.StateID{}
		}
		in.remembered[*digest] = state
	}
	return state, ok
}
