package learn

import (
	"maps"
	"slices"

	"statewalk/analyzer/internal/places"
	"statewalk/schemas"
)

// maxWitnesses is more than anyone reads.
const maxWitnesses = 48

// A Result is what a Sample teaches.
type Result struct {
	Learned *schemas.Learned

	sample *Sample
	tree   *tree
	states partition
}

// Learn gives the same Result for the same stories, added in the same order.
func (s *Sample) Learn() *Result {
	v := s.survey()
	chosen := v.choose(v.candidates)
	learned := &schemas.Learned{Executions: s.Len(), States: chosen.classes}
	for _, c := range chosen.chosen[:min(len(chosen.chosen), places.MaxPlaces-maxWitnesses)] {
		place := c.place
		place.Guard = slices.Index(chosen.chosen, chosen.guards[c]) + 1
		learned.Places = append(learned.Places, place)
	}
	room := len(learned.Places) + maxWitnesses
	for _, c := range v.candidates {
		switch {
		case slices.Contains(chosen.chosen, c):
		case len(learned.Places) < room && chosen.decides(c.at()):
			witness := c.place
			witness.Witness = true
			learned.Places = append(learned.Places, witness)
		default:
			v.ignored[unneeded]++
		}
	}
	for why, words := range s.known.counts {
		v.ignored[why] += words
	}
	for _, why := range slices.Sorted(maps.Keys(v.ignored)) {
		if why != "" && v.ignored[why] > 0 {
			learned.Ignored = append(learned.Ignored, schemas.Ignored{Reason: string(why), Places: v.ignored[why]})
		}
	}
	return &Result{Learned: learned, sample: s, tree: v.tree, states: chosen.partition}
}

// survey finds the candidates, and ranks them.
func (s *Sample) survey() *survey {
	s.forget()
	v := &survey{
		tree: s.grow(), sample: s, pools: &s.pools, ignored: map[reason]int{},
		textual: map[wordKey]uint8{}, spanned: map[wordKey]bool{}, judged: map[[2]uint64]judgement{},
	}
	v.run()
	v.dropLeftovers()
	rank(v.candidates)
	return v
}

// Compare returns how many states what was learned before tells apart in the sample, and how many both do together.
// The sample must not have changed since.
func (l *Result) Compare(before *schemas.Learned) (earlier, together int) {
	states, values := l.tree.noChoice().partition, make([][]int32, len(before.Places))
	for i, place := range before.Places {
		first, _ := places.Words(&place)
		id, known := l.sample.ids[place.Object]
		w := l.tree.byKey[wordKey{id, first}]
		switch {
		case place.Witness || !known || w == nil:
		case place.View == schemas.ViewText:
			place.Initial = nil
			values[i] = l.tree.followText(place, w).at()
		default:
			values[i] = l.tree.follow(place, w).at()
		}
	}
	for i, place := range before.Places {
		switch {
		case values[i] == nil:
		case place.Guard == 0:
			states = states.split(values[i])
		case values[place.Guard-1] != nil:
			states = states.split(masked(values[i], values[place.Guard-1]))
		}
	}
	return states.classes, states.split(l.states.class).classes
}
