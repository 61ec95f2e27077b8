package analyzer

import (
	"statewalk/analyzer/internal/learn"
	"statewalk/analyzer/internal/naming"
	"statewalk/schemas"
)

// Names puts what is inferred into the words of one build's source. Given what was learned, no state ID depends on it.
type Names struct{ names *naming.Names }

// NewNames takes the symbols of each module. Places in other modules are named by their offsets.
func NewNames(modules []*schemas.Symbols) *Names { return &Names{naming.New(modules)} }

// Name fills in what the places have for people. learned may be nil.
func (n *Names) Name(learned *schemas.Learned) {
	for i := 0; learned != nil && i < len(learned.Places); i++ {
		n.names.Name(&learned.Places[i])
	}
}

// Explain fills in the meaning of a state that the observation adds.
func (n *Names) Explain(added *schemas.StateAdded, o *Observation) {
	if o.lens != nil {
		added.Meaning = n.names.Meaning(o.lens, o.readings[added.Message-1])
	}
}

// learn takes hints from the source, and leaves the places to be named.
func (n *Names) learn(sample *learn.Sample) *learn.Lesson {
	sample.Hint = n.names.Hint
	return sample.Learn()
}
