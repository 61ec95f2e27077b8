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

// Explain fills in the meaning of a state that the observation adds.
func (n *Names) Explain(added *schemas.StateAdded, o *Observation) {
	if o.reader != nil {
		added.Meaning = n.names.Meaning(o.reader, o.readings[added.Message-1])
	}
}

// learn finds the places that hold state, with hints from the source, and names them.
func (n *Names) learn(sample *learn.Sample) *learn.Result {
	sample.Hint = n.names.Hint
	result := sample.Learn()
	for i := range result.Learned.Places {
		n.names.Name(&result.Learned.Places[i])
	}
	return result
}
