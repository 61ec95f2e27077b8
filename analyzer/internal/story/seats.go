package story

import (
	"bytes"
	"slices"

	"statewalk/schemas"
)

// A kind is the objects that agree in all but their slot.
type kind struct {
	object schemas.Object
	// seats has one for each object from before the first message, and one for the first of those after.
	// Further ones, such as the items of a list, are only counted.
	seats []seat
	early int
	// count is how many more there are than at first, and counter the seat that reports it.
	count, counted int64
	counter        seat
}

// A seat is an Object over time. A block that replaces another takes over its seat, so that only their difference shows.
type seat struct {
	kind *kind
	slot int
	// region is the one that sits there, or vacant.
	region int
	// id is the index in Story.Objects plus one, once there is a change.
	id int32
	// shown is the contents as last reported.
	shown []byte
}

const vacant = -1

func (r *region) seat() *seat {
	if r.kind == nil || r.slot == vacant {
		return nil
	}
	return &r.kind.seats[r.slot]
}

func (t *teller) kindOf(object schemas.Object) *kind {
	k := t.kinds[object]
	if k == nil {
		k = &kind{object: object}
		k.counter.kind, t.kinds[object] = k, k
	}
	return k
}

// objectOf names a region, other than by its slot. A block that has been resized keeps its first name.
func (t *teller) objectOf(index int) schemas.Object {
	r := &t.Regions[index]
	if first, known := t.blocks[r.Object]; known && r.Storage == schemas.StorageHeap {
		r = &t.Regions[first]
	}
	object := schemas.Object{Storage: r.Storage, Name: r.Name, Size: r.Size, Skew: r.Address % WordSize}
	object.Module, object.Site = t.space.Locate(r.Site)
	switch r.Storage {
	case schemas.StorageGlobal:
		_, object.Site = t.space.Locate(r.Address)
	case schemas.StorageThreadLocal:
		// A thread's variables follow each other, with no more than padding between them.
		const widestPadding = 4096
		first := r
		for ; index > 0; index-- {
			before := &t.Regions[index-1]
			if before.Storage != r.Storage || before.Site != r.Site || first.Address-before.Address-before.Size >= widestPadding {
				break
			}
			first = before
		}
		object.Site = r.Address - first.Address
	}
	return object
}

// seatEarly seats what exists before the first message, in order of allocation.
func (t *teller) seatEarly() {
	for i := range t.Regions {
		recorded, r := &t.Regions[i], &t.regions[i]
		if recorded.Internal || !t.isEarly(recorded) || recorded.Storage == schemas.StorageGlobal && !r.wanted {
			continue
		}
		r.kind = t.kindOf(t.objectOf(i))
		r.slot = len(r.kind.seats)
		r.kind.seats = append(r.kind.seats, seat{kind: r.kind, slot: r.slot, region: i, shown: bytes.Clone(r.contents)})
		r.kind.early++
		if t.holdsString(i) {
			r.kind.seats[r.slot].shown = nil
			r.kind, r.slot = t.stringsFrom(r.kind.object), vacant
		}
	}
}

// holdsString reports whether a block is just as large as the string in it, or is a piece of the message at hand.
// Its size is then data, and names nothing.
func (t *teller) holdsString(index int) bool {
	const shortestPiece = 3
	recorded, contents := &t.Regions[index], t.regions[index].contents
	if recorded.Storage != schemas.StorageHeap || contents == nil || recorded.Size < 2 {
		return false
	}
	data := contents[recorded.Address%WordSize:][:recorded.Size]
	return bytes.IndexByte(data, 0) == len(data)-1 && IsPrintable(data[0]) ||
		t.step != nil && len(data) >= shortestPiece && len(data) <= len(t.step.Message) && data[0] != 0 && bytes.Contains(t.step.Message, data)
}

func (t *teller) stringsFrom(object schemas.Object) *kind {
	object.Size, object.Skew = 0, 0
	return t.kindOf(object)
}

// reseat reports the objects that have gone and come since the last step.
func (t *teller) reseat(goings, comings []int) {
	var moved []*region
	for _, index := range goings {
		r := &t.regions[index]
		t.release(index)
		if r.kind == nil {
			continue
		}
		if seat := r.seat(); seat != nil {
			seat.region = vacant
		}
		r.kind.count--
		moved = append(moved, r)
	}
	for _, index := range comings {
		r, object := &t.regions[index], t.objectOf(index)
		r.slot = vacant
		if t.holdsString(index) {
			r.kind = t.stringsFrom(object)
		} else {
			r.kind = t.kindOf(object)
			r.slot = r.kind.take(index)
		}
		r.kind.count++
		if r.slot == vacant {
			r.wanted = false
			t.release(index)
		}
		moved = append(moved, r)
	}
	for _, r := range moved {
		k := r.kind
		if seat := r.seat(); seat != nil {
			words := len(seat.shown)
			if seat.region != vacant {
				words = max(words, len(t.regions[seat.region].contents))
			}
			// Each size of block has a seat of its own, so a vacant one must hold no memory.
			t.report(seat, stretch{0, words / WordSize})
			if seat.region == vacant {
				seat.shown = nil
			}
		}
		if k.count != k.counted {
			t.step.Changes = append(t.step.Changes, Change{Object: t.idOf(&k.counter), Word: CountWord, Old: uint64(k.counted), New: uint64(k.count)})
			k.counted = k.count
		}
	}
}

// take returns the slot that it gives a region, or vacant.
func (k *kind) take(region int) int {
	if len(k.seats) == k.early {
		k.seats = append(k.seats, seat{kind: k, slot: k.early, region: vacant})
	}
	slot := slices.IndexFunc(k.seats, func(s seat) bool { return s.region == vacant })
	if slot != vacant {
		k.seats[slot].region = region
	}
	return slot
}

func (t *teller) idOf(s *seat) int32 {
	if s.id == 0 {
		object := s.kind.object
		object.Slot = s.slot
		t.story.Objects = append(t.story.Objects, object)
		s.id = int32(len(t.story.Objects))
	}
	return s.id - 1
}
