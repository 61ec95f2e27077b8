// Package learn finds the places that hold a server's state, from what the messages of many executions changed.
//
// It takes each word that changed apart into fields (fields.go), judges each field by how it behaves
// (verdict.go, with counters.go, echoes.go and habits.go), and chooses among those that are left (choose.go).
// Nothing in it depends on the order of a map.
package learn

import (
	"slices"

	"statewalk/analyzer/internal/memdiff"
	"statewalk/analyzer/internal/naming"
	"statewalk/schemas"
)

// The bounds on a Sample, which set the time and memory that learning takes.
const (
	maxBytes = 24 << 20
	maxSteps = 32 << 10

	maxClearings = 2
)

// A Rank says which stories a story competes with for room.
type Rank int

// The ranks.
const (
	// Ordinary stories are samples of fuzzing.
	Ordinary Rank = iota
	// Notable ones have shown something new.
	Notable
	// Basic ones are of the seeds and their probes.
	Basic
	ranks
)

// A Sample holds a bounded number of stories. Its zero value is empty. It is not safe for concurrent use.
type Sample struct {
	// Hint, if set, tells what the source says of a place.
	Hint func(schemas.Place) naming.Hint

	shelves [ranks]shelf
	// objects numbers those of all stories. A Change that is held refers to it.
	objects []schemas.Object
	ids     map[schemas.Object]int32
	known   knownWords
	pools   pools
	added   uint64
	// clearings counts the lessons that were only to make room.
	clearings int
}

type shelf struct {
	stories [][]memdiff.Step
	// load is the sum of the stories' shares of the bounds.
	load float64
}

func load(steps []memdiff.Step) float64 {
	size := 0
	for _, step := range steps {
		size += step.Size()
	}
	return max(float64(size)/maxBytes, float64(len(steps))/maxSteps)
}

// Len is how many stories it holds.
func (s *Sample) Len() int {
	return len(s.shelves[Ordinary].stories) + len(s.shelves[Notable].stories) + len(s.shelves[Basic].stories)
}

// Add takes a story in, and reports whether it changes a word that none has before.
func (s *Sample) Add(told *memdiff.Diff, rank Rank) (surprising bool) {
	// The largest share that one story may take. Its first messages are kept.
	const largest = 1.0 / 16
	if s.ids == nil {
		s.ids = map[schemas.Object]int32{}
	}
	ids := make([]int32, len(told.Objects))
	for i, object := range told.Objects {
		ids[i] = s.idOf(object)
	}
	var steps []memdiff.Step
	var taken float64
	for _, step := range told.Steps {
		var changes []memdiff.Change
		for _, c := range step.Changes {
			if c.Object = ids[c.Object]; c.Object < 0 || step.Moment != schemas.MomentWait {
				continue
			}
			why, known := s.known.get(wordKey{c.Object, c.Word})
			if !known && s.known.size < maxKnown {
				s.known.set(wordKey{c.Object, c.Word}, "")
				surprising = surprising || c.Text|c.IO == 0 && !c.Bulk
			}
			if why == "" {
				changes = append(changes, c)
			}
		}
		step.Changes = slices.Clone(changes)
		steps = append(steps, step)
		if taken += load(steps[len(steps)-1:]); taken > largest || step.Moment != schemas.MomentWait {
			break
		}
	}
	if surprising {
		rank = max(rank, Notable)
	}
	s.shelve(steps, rank)
	return surprising
}

// idOf returns -1 if there is no room for another object.
func (s *Sample) idOf(object schemas.Object) int32 {
	const maxObjects = 1 << 16
	id, known := s.ids[object]
	switch {
	case known:
		return id
	case len(s.objects) == maxObjects:
		return -1
	}
	s.ids[object], s.objects = int32(len(s.objects)), append(s.objects, object)
	return s.ids[object]
}

// shelve makes room on the fullest shelf. A story that goes is chosen at random, so that some old ones stay.
func (s *Sample) shelve(steps []memdiff.Step, rank Rank) {
	s.shelves[rank].stories = append(s.shelves[rank].stories, steps)
	s.shelves[rank].load += load(steps)
	// A large server fills it with few stories, and nearly all of their changes are plainly noise.
	if s.isFull() && s.clearings < maxClearings {
		s.clearings++
		s.Learn()
		s.forget()
	}
	for s.isFull() {
		fullest := &s.shelves[0]
		for i := range s.shelves {
			if s.shelves[i].load > fullest.load {
				fullest = &s.shelves[i]
			}
		}
		s.added++
		at := int(mix(s.added) % uint64(len(fullest.stories)))
		fullest.load -= load(fullest.stories[at])
		fullest.stories = slices.Delete(fullest.stories, at, at+1)
	}
}

func (s *Sample) isFull() bool {
	return s.shelves[Ordinary].load+s.shelves[Notable].load+s.shelves[Basic].load > 1
}

// forget drops the changes of the words that are known to be noise.
func (s *Sample) forget() {
	for i := range s.shelves {
		shelf := &s.shelves[i]
		shelf.load = 0
		for _, steps := range shelf.stories {
			for j := range steps {
				held := len(steps[j].Changes)
				steps[j].Changes = slices.DeleteFunc(steps[j].Changes, func(c memdiff.Change) bool { return s.known.why(wordKey{c.Object, c.Word}) != "" })
				if len(steps[j].Changes) < held {
					steps[j].Changes = slices.Clone(steps[j].Changes)
				}
			}
			shelf.load += load(steps)
		}
	}
}

// mix is SplitMix64's finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
