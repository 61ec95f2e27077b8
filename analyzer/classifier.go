package analyzer

import (
	"fmt"

	"statewalk/analyzer/internal/learn"
	"statewalk/analyzer/internal/lens"
	"statewalk/schemas"
)

// A Classifier assigns states with a radius that never changes, outside any log.
// It is not safe for concurrent use.
type Classifier struct{ inference inference }

// NewClassifier returns one with no states, for the paper's method.
func NewClassifier(epsilon int) *Classifier {
	return &Classifier{inference{epsilon: epsilon, fixed: true}}
}

// NewClassifiers returns one for each radius. They hash what was learned, once for all, or by the paper's method if that is nil.
func NewClassifiers(learned *schemas.Learned, epsilons ...int) (classifiers []*Classifier, err error) {
	var shared *lens.Lens
	if learned != nil {
		shared, err = lens.New(learned)
		if err != nil {
			return nil, fmt.Errorf("what the campaign has learned is unusable: %w", err)
		}
	}
	for _, epsilon := range epsilons {
		classifiers = append(classifiers, &Classifier{inference{epsilon: epsilon, fixed: true, lens: shared}})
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
	if o.story != nil && o.run.ID.Repeat <= 1 {
		l.sample.Add(o.story, o.rank())
	}
}

// Result is what they have taught.
func (l *Learner) Result(names *Names) *schemas.Learned {
	learned := names.learn(&l.sample).Learned
	names.Name(learned)
	return learned
}

func (o *Observation) rank() learn.Rank {
	switch {
	case o.run.Task == schemas.TaskCalibrate:
		return learn.Basic
	case o.run.Reason == schemas.ReasonSample:
		return learn.Ordinary
	}
	return learn.Notable
}
