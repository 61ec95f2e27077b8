package capture

import (
	"cmp"
	"slices"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// A follower turns images into regions and patches. It looks only at the dumps and the stretches that have changed.
type follower struct {
	library *Library
	trace   *schemas.Trace
	// dumps are those of the latest snapshot, and slots has the regions that were cut out of each. size is their sum.
	dumps []contract.Dump
	slots [][]*openRegion
	size  uint64
	// modules are those that they were cut by. A program that the server starts may have listed its own.
	modules []module
	open    map[regionKey]*openRegion
	// heap has the numbers of the heap blocks that have been in a snapshot.
	heap map[uint64]bool
	// regionsIn has for each stretch of the images the globals and heap blocks that are, or have been, in it.
	regionsIn [][]*openRegion
	// stale has for each image the stretches in which it may differ from the mirrors.
	stale [2]stretches
	// due and leaving are the regions of the snapshot at hand that may have changed, and that may be gone.
	due, leaving []*openRegion
}

type regionKey struct {
	storage                     schemas.Storage
	object, address, size, site uint64
}

// An openRegion is a region of the trace that was in the latest snapshot, until it is closed.
type openRegion struct {
	key  regionKey
	rank rank
	// index is in the trace, and offset in the images.
	index, offset int
	// cut is the latest snapshot in which it was cut out of a dump, and looked the latest in which it was due. They count from 1.
	cut, looked int
	closed      bool
	mirror
}

// follow returns the patches of the trace's next snapshot.
func (f *follower) follow(image int, modules []module) (patches []schemas.Patch) {
	raw := &f.library.shared.Snapshots[image]
	number := len(f.trace.Snapshots) + 1
	stale, other := &f.stale[image], &f.stale[1-image]
	f.due, f.leaving = f.due[:0], f.leaving[:0]
	f.followDumps(raw, modules, number)
	for i, regions := range f.regionsIn {
		if raw.Changed[i] != 0 {
			raw.Changed[i] = 0
			stale[i] = true
		}
		if stale[i] {
			f.regionsIn[i] = slices.DeleteFunc(regions, func(r *openRegion) bool { return r.closed })
			for _, r := range f.regionsIn[i] {
				f.look(r, number)
			}
		}
	}
	for _, i := range byRank(len(f.due), func(i int) rank { return f.due[i].rank }) {
		r := f.due[i.index]
		contents := raw.Data[r.offset : r.offset+int(r.key.size)]
		among := stale
		// A region that was just cut may have moved, so all of it is compared, in this image and later in the other.
		if r.cut == number {
			among = nil
			other.add(r.offset, r.offset+len(contents))
		}
		for _, span := range r.update(raw, r.offset, len(contents), among) {
			other.add(r.offset+span[0], r.offset+span[1])
			patches = append(patches, schemas.Patch{Region: r.index, Offset: uint64(span[0]), Data: slices.Clone(contents[span[0]:span[1]])})
		}
	}
	clear(stale[:len(f.regionsIn)])
	return patches
}

// look makes a region due, once for each snapshot.
func (f *follower) look(r *openRegion, number int) {
	if r.looked != number {
		r.looked = number
		f.due = append(f.due, r)
	}
}

// followDumps opens and closes regions. What a frame holds depends on its contents, so each is cut again.
func (f *follower) followDumps(raw *contract.Snapshot, modules []module, number int) {
	now := raw.Dumps[:min(raw.Count, contract.MaxDumps)]
	pieces := f.library.pieces[:0]
	if more := len(now) - len(f.dumps); more > 0 {
		f.dumps = append(f.dumps, make([]contract.Dump, more)...)
		f.slots = append(f.slots, make([][]*openRegion, more)...)
	}
	alike := slices.Equal(modules, f.modules)
	f.modules = modules
	for slot := range f.dumps {
		var dump contract.Dump
		if slot < len(now) {
			dump = now[slot]
		}
		if dump == f.dumps[slot] && dump.Offset < contract.FramesOffset && (alike || schemas.Storage(dump.Storage) != schemas.StorageGlobal) {
			continue
		}
		// Halfway through this loop, size can count the dumps of two snapshots. More is the work of a stray write.
		f.size -= f.dumps[slot].Size
		if dump.Size > 2*schemas.MaxSnapshotSize-f.size {
			dump = contract.Dump{}
		}
		f.leaving = append(f.leaving, f.slots[slot]...)
		f.dumps[slot] = dump
		f.slots[slot] = f.slots[slot][:0]
		f.size += dump.Size
		pieces = f.library.appendPieces(pieces, raw, slot, dump, modules)
	}
	f.library.pieces = pieces
	if len(f.trace.Regions) == 0 {
		f.open, f.heap = make(map[regionKey]*openRegion, len(pieces)), make(map[uint64]bool, len(pieces))
		f.trace.Regions = slices.Grow(f.trace.Regions, len(pieces)*5/4)
	}
	for _, i := range byRank(len(pieces), func(i int) rank { return pieces[i].rank }) {
		p := &pieces[i.index]
		r := f.continued(p, number)
		f.slots[p.slot] = append(f.slots[p.slot], r)
		f.look(r, number)
	}
	for _, r := range f.leaving {
		if r.cut != number {
			r.closed = true
			r.mirror = mirror{}
			f.trace.Regions[r.index].End = number - 1
			delete(f.open, r.key)
		}
	}
}

// continued returns the piece's region, and starts it if it is new.
func (f *follower) continued(p *piece, number int) *openRegion {
	region := p.region
	key := regionKey{region.Storage, region.Object, region.Address, region.Size, region.Site}
	r := f.open[key]
	if r == nil {
		r = &openRegion{key: key, index: len(f.trace.Regions), offset: -1}
		f.open[key] = r
		if region.Storage == schemas.StorageHeap {
			f.heap[region.Object] = true
		} else {
			region.Object = otherObjects + uint64(r.index)
		}
		region.First = number - 1
		f.trace.Regions = append(f.trace.Regions, region)
	}
	if r.offset != p.offset && p.offset < contract.FramesOffset {
		for i := p.offset / contract.Stretch; i*contract.Stretch < p.offset+int(region.Size); i++ {
			f.regionsIn = append(f.regionsIn, make([][]*openRegion, max(i+1-len(f.regionsIn), 0))...)
			f.regionsIn[i] = append(f.regionsIn[i], r)
		}
	}
	if r.cut != number {
		r.rank = p.rank
	}
	r.offset = p.offset
	r.cut = number
	return r
}

// A rank orders a snapshot's objects: frames and thread-locals, globals, and heap blocks in order of allocation.
type rank uint64

const (
	globalRanks rank = 1 << (62 + iota)
	heapRanks
)

// A ranked is the index of an item, with its rank.
type ranked struct {
	rank  rank
	index int
}

// byRank puts n items in order. It sorts a list of its own, which is far quicker than following a pointer for each comparison.
func byRank(n int, rankOf func(int) rank) []ranked {
	order := make([]ranked, n)
	for i := range order {
		order[i] = ranked{rankOf(i), i}
	}
	slices.SortFunc(order, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	return order
}
