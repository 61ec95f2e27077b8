package analyzer

import (
	"fmt"

	"statewalk/analyzer/internal/learn"
	"statewalk/analyzer/internal/places"
	"statewalk/schemas"
)

// A Classifier assigns states with a radius that never changes, outside any log. It is not safe for concurrent use.
type Classifier struct{ inference inference }

// NewClassifiers returns one for each radius. They share the hashing of the learned places, or use
// the paper's method if learned is nil.
func NewClassifiers(learned *schemas.Learned, epsilons ...int) (classifiers []*Classifier, err error) {
	var shared *places.Reader
	if learned != nil {
		shared, err = places.NewReader(learned)
		if err != nil {
			return nil, fmt.Errorf("what the campaign has learned is unusable: %w", err)
		}
	}
	for _, epsilon := range epsilons {
		classifiers = append(classifiers, &Classifier{inference{epsilon: epsilon, fixed: true, reader: shared}})
	}
	return classifiers, nil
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

// A Learner learns from a whole log at once. Its zero value has seen nothing.
type Learner struct{ sample learn.Sample }

// Observe takes an execution that was observed for MethodLearned.
func (l *Learner) Observe(o *Observation) {
	if o.diff != nil && o.run.ID.Repeat <= 1 {
		l.sample.Add(o.diff, o.rank())
	}
}

// Result is what those executions show to hold state.
func (l *Learner) Result(names *Names) *schemas.Learned { return names.learn(&l.sample).Learned }

// rank says which executions this one competes with for room in a sample.
func (o *Observation) rank() learn.Rank {
	switch {
	case o.run.Task == schemas.TaskCalibrate:
		return learn.Basic
	case o.run.Reason == schemas.ReasonSample:
		return learn.Ordinary
	}
	return learn.Notable
}
