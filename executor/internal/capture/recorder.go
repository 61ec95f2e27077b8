package capture

import (
	"maps"
	"slices"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// maxPatched and maxRegions bound one trace, and so the event that carries it.
const maxPatched, maxRegions = 32 << 20, 1 << 18

// Sparseness asks for sparse traces. See [schemas.Trace.Base].
type Sparseness struct {
	Wanted bool
	// Base is the ID of the last whole trace that has been stored. If that is not the Library's base, or is too unlike
	// the new trace, the new one is whole and has an ID.
	Base uint64
}

// A Recorder builds the trace of one execution.
type Recorder struct {
	library    *Library
	sparseness Sparseness
	trace      *schemas.Trace
	// listed has the indices of the open regions that are in the trace.
	listed map[*openRegion]int
	// blocks says of the numbers of heap blocks whether they have been in a snapshot. For others, ask the base.
	blocks  map[uint64]bool
	buffers map[contract.Buffer]bool
	patched int
}

// NewRecorder starts a trace. Only the newest Recorder may be used.
func (l *Library) NewRecorder(sparseness Sparseness) *Recorder {
	return &Recorder{
		library: l, sparseness: sparseness, trace: new(schemas.Trace),
		listed: map[*openRegion]int{}, blocks: map[uint64]bool{}, buffers: map[contract.Buffer]bool{},
	}
}

// Clear empties the tables that the runtime fills during one message.
func Clear(shared *contract.Shared) {
	shared.Snapshots[0].Complete, shared.Snapshots[1].Complete = 0, 0
	shared.Live.BufferCount, shared.Live.FreedCount = 0, 0
}

// Record takes what the runtime left during a message, while the server is at
// rest or dead. waits says whether the server went back to waiting for the client.
func (r *Recorder) Record(message int, waits bool) {
	shared := r.library.shared
	modules := r.library.modules()
	before := len(r.trace.Snapshots)
	r.snapshot(message, schemas.MomentSend, modules)
	afterSend := len(r.trace.Snapshots)
	if waits {
		r.snapshot(message, schemas.MomentWait, modules)
	}

	r.trace.Truncated = r.trace.Truncated || shared.Live.FreedCount > contract.MaxFreed
	// A block that was allocated and freed between two snapshots becomes a region that is in none.
	for _, freed := range shared.Freed[:min(shared.Live.FreedCount, contract.MaxFreed)] {
		seen, known := r.blocks[freed.Object]
		if seen || !known && r.trace.Base != 0 && r.library.base.blocks[freed.Object] || !r.hasRoom() {
			continue
		}
		region := regionOf(freed)
		region.First = before
		if freed.Replied != 0 {
			region.First = afterSend
		}
		region.End = region.First
		r.trace.Regions = append(r.trace.Regions, region)
	}
	for _, b := range shared.Buffers[:min(shared.Live.BufferCount, contract.MaxBuffers)] {
		if !r.buffers[b] {
			r.buffers[b] = true
			r.trace.Buffers = append(r.trace.Buffers, schemas.Buffer{Address: b.Address, Size: b.Size, Message: message, Sent: b.Sent != 0})
		}
	}
	Clear(shared)
}

// Finish returns the trace.
func (r *Recorder) Finish() *schemas.Trace {
	// A thread's stack is 8 MiB by default, and the arguments lie above the main one.
	const stackBelow, stackAbove = 8 << 20, 1 << 20
	listed := &r.library.shared.Map
	for _, m := range r.library.modules() {
		r.trace.Map = append(r.trace.Map, m.Mapping)
	}
	r.trace.Map = append(r.trace.Map,
		schemas.Mapping{Name: schemas.MapHeap, Start: listed.HeapStart, End: listed.HeapEnd},
		schemas.Mapping{Name: schemas.MapStack, Start: listed.Stack - stackBelow, End: listed.Stack + stackAbove})
	r.trace.Canary = listed.Canary
	for _, index := range r.listed {
		r.trace.Regions[index].End = len(r.trace.Snapshots)
	}
	if r.trace.Base != 0 {
		r.library.base.countOmitted(r.trace)
	}
	r.trace.Arrange()
	return r.trace
}

func (r *Recorder) hasRoom() bool {
	room := len(r.trace.Regions) < maxRegions && r.patched < maxPatched
	r.trace.Truncated = r.trace.Truncated || !room
	return room
}

func (r *Recorder) snapshot(message int, moment schemas.Moment, modules []module) {
	raw := &r.library.shared.Snapshots[moment-1]
	if raw.Complete == 0 || !r.hasRoom() {
		return
	}
	r.trace.Truncated = r.trace.Truncated || raw.Truncated != 0
	d := r.library.follower.follow(int(moment-1), modules)
	if r.library.base != nil {
		r.library.base.note(d)
	}
	last := len(r.trace.Snapshots)
	r.trace.Snapshots = append(r.trace.Snapshots, schemas.Snapshot{Message: message, Moment: moment})
	if last == 0 {
		r.begin(message)
		return
	}
	for _, region := range d.opened {
		r.list(region, last, nil)
	}
	for _, c := range d.changed {
		r.patch(last, schemas.Patch{Region: r.indexOf(c.region), Offset: uint64(c.offset), Data: slices.Clone(c.data)})
	}
	for _, region := range d.closed {
		index := r.indexOf(region)
		r.trace.Regions[index].End = last
		delete(r.listed, region)
	}
}

// begin lists the regions of the first snapshot. A trace can be sparse only if that is from before the first message,
// since all that is there would otherwise count as that message's work.
func (r *Recorder) begin(message int) {
	l := r.library
	wanted := r.sparseness.Wanted && message == 0
	if wanted && l.base != nil && l.base.id == r.sparseness.Base {
		if regions, fits := l.base.differing(l.follower.open); fits {
			r.trace.Base, r.trace.Absent = l.base.id, l.base.absentRegions()
			for _, absent := range r.trace.Absent {
				r.blocks[absent.Object] = false
			}
			for _, region := range byRank(regions, rankOf) {
				r.list(region, 0, region.patches())
			}
			return
		}
	}
	if wanted {
		l.base = newBase()
		r.trace.ID = l.base.id
	}
	for _, region := range byRank(slices.Collect(maps.Values(l.follower.open)), rankOf) {
		contents := region.patches()
		r.list(region, 0, contents)
		if wanted {
			l.base.add(region, contents)
		}
	}
}

// list adds a region to the trace, with its contents in the snapshot in which it first appears.
func (r *Recorder) list(region *openRegion, first int, contents []schemas.Patch) (index int) {
	index = len(r.trace.Regions)
	r.listed[region] = index
	r.trace.Regions = append(r.trace.Regions, region.region)
	r.trace.Regions[index].First = first
	if region.region.Storage == schemas.StorageHeap {
		r.blocks[region.region.Object] = true
	}
	for _, patch := range contents {
		patch.Region = index
		r.patch(first, patch)
	}
	return index
}

// indexOf lists a region if it has been left out so far, and so has been as in the base.
func (r *Recorder) indexOf(region *openRegion) int {
	if index, listed := r.listed[region]; listed {
		return index
	}
	return r.list(region, 0, r.library.base.contents[keyOf(region.region)])
}

func (r *Recorder) patch(snapshot int, patch schemas.Patch) {
	r.patched += len(patch.Data)
	r.trace.Snapshots[snapshot].Patches = append(r.trace.Snapshots[snapshot].Patches, patch)
}
