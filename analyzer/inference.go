package analyzer

import (
	"math"

	"statewalk/analyzer/internal/mvp"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// maxStates bounds the states of an inference, StartState aside. A server that
// reaches it has noise in its digests, and more states would only slow the
// scheduler, so further digests get the nearest state however far it is.
const maxStates = 4096

// An inference is one assignment of state IDs to digests.
type inference struct {
	id      schemas.InferenceID
	order   uint64
	epsilon int
	tree    mvp.Tree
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

func newInference(c *schemas.Calibration) *inference {
	return &inference{id: c.Inference, order: c.Order, epsilon: c.Epsilon}
}

func (in *inference) apply(c change) {
	in.order++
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
func (in *inference) assign(o observation) []schemas.Event {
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
					Inference: in.id, Order: in.order + 1, State: state, Digest: digest.String(), Execution: o.run.ID, Message: i + 1,
				}
				in.apply(change{added: added, digest: *digest})
				events = append(events, added)
			}
		}
		s.States, s.Orders = append(s.States, state), append(s.Orders, in.order)
	}
	in.catchUp()
	if o.run.Task.Mutates() && in.grew && in.row+1 >= rowToRaise && in.epsilon < maxEpsilon {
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
	radius := in.epsilon
	if in.tree.Len() >= maxStates {
		radius = math.MaxInt
	}
	state, ok := in.tree.Nearest(digest, radius)
	if !ok && len(in.published) > 0 {
		// The build that published them hashed differently. The log stands.
		in.catchUp()
		return in.lookUp(digest, execution, message)
	}
	return state, ok
}
