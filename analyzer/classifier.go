package analyzer

import "statewalk/schemas"

// A Classifier assigns states with a radius that never changes, outside any log.
// It is not safe for concurrent use.
type Classifier struct{ inference inference }

// NewClassifier returns one with no states.
func NewClassifier(epsilon int) *Classifier {
	return &Classifier{inference{epsilon: epsilon, fixed: true}}
}

// Classify returns StartState and the state after each delivered message, and the states that are new.
func (c *Classifier) Classify(o *Observation) (states []schemas.StateID, added []*schemas.StateAdded) {
	assignment := NewAssignment(o)
	for state := c.inference.advance(assignment); state != nil; state = c.inference.advance(assignment) {
		c.inference.add(state, *o.digests[state.Message-1])
		added = append(added, state)
	}
	return assignment.states, added
}

// Full reports whether the limit on states is reached, so that distant digests share a state.
func (c *Classifier) Full() bool { return c.inference.tree.Len() >= maxStates }
