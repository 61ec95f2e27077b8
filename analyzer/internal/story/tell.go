package story

import (
	"fmt"
	"slices"

	"statewalk/analyzer/internal/dump"
	"statewalk/schemas"
)

// A teller follows one trace from snapshot to snapshot. It rebuilds only the regions that change.
type teller struct {
	*schemas.Trace
	space *dump.Space
	story *Story
	step  *Step

	// opening is the snapshot from before the first message, or -1.
	opening int
	regions []region
	kinds   map[schemas.Object]*kind
	// blocks has the first region of each heap block that goes, or is resized.
	blocks map[uint64]int
	// applied is the first snapshot whose patches are not, and dirty has the regions that they changed since the last step.
	applied int
	dirty   []int
	// held is the size of the contents.
	held uint64
}

// A region is what is known of the trace's region with the same index.
type region struct {
	kind *kind
	slot int
	// wanted says that it changes, goes, or is new and still there at some step.
	wanted   bool
	contents []byte
	// stale has the stretches of words that have been patched since the last step.
	stale []stretch
}

type stretch struct{ start, end int }

// Tell returns the story of an execution's first messages.
func Tell(e *schemas.Execution, delivered int) (*Story, error) {
	if err := dump.Check(&e.Trace); err != nil {
		return nil, err
	}
	t := newTeller(e, delivered)
	if err := t.tell(); err != nil {
		return nil, err
	}
	return t.story, nil
}

func newTeller(e *schemas.Execution, delivered int) *teller {
	t := &teller{
		Trace: &e.Trace, space: dump.NewSpace(&e.Trace), story: &Story{Steps: make([]Step, delivered)},
		opening: -1, regions: make([]region, len(e.Trace.Regions)), kinds: map[schemas.Object]*kind{}, blocks: map[uint64]int{},
	}
	for i := range t.story.Steps {
		if step := &t.story.Steps[i]; i < len(e.Run.Input) {
			step.Message = slices.Clone(e.Run.Input[i])
		}
		if i+1 < len(e.Replies) {
			t.story.Steps[i].Reply = replyKind(e.Replies[i+1])
		}
	}
	for i, s := range t.Snapshots {
		if s.Message == 0 {
			t.opening = i
		}
	}
	return t
}

func (t *teller) tell() error {
	states := dump.StateSnapshots(t.Trace, len(t.story.Steps))
	comings, goings, err := t.plan(states)
	if err == nil {
		err = t.patch(t.opening)
	}
	if err != nil {
		return err
	}
	t.seatEarly()
	for i, snapshot := range states {
		if err := t.patch(snapshot); err != nil {
			return err
		}
		s := &t.Snapshots[snapshot]
		t.step = &t.story.Steps[s.Message-1]
		// In the middle of a reply, the server's frames and blocks are those of the work at hand.
		t.step.Moment = s.Moment
		if s.Moment == schemas.MomentWait {
			t.reseat(goings[i], comings[i])
		}
		t.reportPatched()
	}
	return nil
}

// plan marks the regions that are wanted, and lists for each step those that are new and those that are gone.
func (t *teller) plan(states []int) (comings, goings [][]int, err error) {
	comings, goings = make([][]int, len(states)+1), make([][]int, len(states)+1)
	for i := range t.Regions {
		r := &t.Regions[i]
		first, _ := slices.BinarySearch(states, r.First)
		end, _ := slices.BinarySearch(states, r.End)
		switch early := t.isEarly(r); {
		case r.Internal || !early && first == end:
			continue
		case !early:
			comings[first], t.regions[i].wanted = append(comings[first], i), true
		}
		if _, known := t.blocks[r.Object]; !known && r.Storage == schemas.StorageHeap && end < len(states) {
			t.blocks[r.Object] = i
		}
		goings[end] = append(goings[end], i)
		if end < len(states) {
			t.regions[i].wanted = true
		}
	}
	for i, s := range t.Snapshots {
		for _, p := range s.Patches {
			if p.Region < 0 || p.Region >= len(t.Regions) {
				return nil, nil, fmt.Errorf("snapshot %d changes region %d, which does not exist", i, p.Region)
			}
			r := &t.Regions[p.Region]
			if i < r.First || i >= r.End || p.Offset > r.Size || uint64(len(p.Data)) > r.Size-p.Offset {
				return nil, nil, fmt.Errorf("snapshot %d changes memory outside region %d", i, p.Region)
			}
			if i > t.opening && !r.Internal && t.isEarly(r) {
				t.regions[p.Region].wanted = true
			}
		}
	}
	return comings, goings, nil
}

func (t *teller) isEarly(r *schemas.Region) bool { return r.First <= t.opening && t.opening < r.End }

// patch brings the contents of the wanted regions up to a snapshot.
func (t *teller) patch(through int) error {
	for ; t.applied <= through; t.applied++ {
		for _, p := range t.Snapshots[t.applied].Patches {
			r, recorded := &t.regions[p.Region], &t.Regions[p.Region]
			if !r.wanted {
				continue
			}
			skew := recorded.Address % WordSize
			if r.contents == nil {
				// The regions of two snapshots can be held at once.
				if recorded.Size > schemas.MaxSnapshotSize || t.held+recorded.Size > 2*schemas.MaxSnapshotSize {
					return fmt.Errorf("snapshot %d is larger than %d bytes", t.applied, schemas.MaxSnapshotSize)
				}
				t.held += recorded.Size
				r.contents = make([]byte, (skew+recorded.Size+WordSize-1)/WordSize*WordSize)
			}
			start := int(skew + p.Offset)
			copy(r.contents[start:], p.Data)
			if t.applied > t.opening {
				if r.stale == nil {
					t.dirty = append(t.dirty, p.Region)
				}
				r.stale = append(r.stale, stretch{start / WordSize, (start + len(p.Data) + WordSize - 1) / WordSize})
			}
		}
	}
	return nil
}

func (t *teller) release(index int) {
	if r := &t.regions[index]; r.contents != nil {
		t.held, r.contents = t.held-t.Regions[index].Size, nil
	}
}

func (t *teller) reportPatched() {
	for _, index := range t.dirty {
		r := &t.regions[index]
		if seat := r.seat(); seat != nil && seat.region == index {
			for _, stale := range r.stale {
				t.report(seat, stale)
			}
		}
		r.stale = nil
	}
	t.dirty = t.dirty[:0]
}
