package capture

import (
	"slices"

	"statewalk/internal/contract"
	"statewalk/schemas"
)

const (
	// maxPatched and maxRegions bound one trace, and so the event that carries it.
	maxPatched = 32 << 20
	maxRegions = 1 << 18
	// otherObjects is where the numbers of objects start that are not on the heap.
	otherObjects = 1 << 48
)

// A Recorder builds the trace of one execution.
type Recorder struct {
	library *Library
	trace   schemas.Trace
	// open holds the regions of the latest snapshot, and latest has them in order.
	open          map[regionKey]*openRegion
	latest, spare []*openRegion
	heap          map[uint64]bool
	buffers       map[contract.Buffer]bool
	patched       int
}

type regionKey struct {
	storage                     schemas.Storage
	object, address, size, site uint64
}

type openRegion struct {
	key regionKey
	// index is in the trace, and place in Recorder.latest.
	index, place int
	mirror
}

// NewRecorder starts a trace.
func (l *Library) NewRecorder() *Recorder {
	return &Recorder{
		library: l, open: map[regionKey]*openRegion{}, heap: map[uint64]bool{}, buffers: map[contract.Buffer]bool{},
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
	shared, modules := r.library.shared, r.library.modules()
	before := len(r.trace.Snapshots)
	r.snapshot(message, schemas.MomentSend, modules)
	afterSend := len(r.trace.Snapshots)
	if waits {
		r.snapshot(message, schemas.MomentWait, modules)
	}

	r.trace.Truncated = r.trace.Truncated || shared.Live.FreedCount > contract.MaxFreed
	for _, freed := range shared.Freed[:min(shared.Live.FreedCount, contract.MaxFreed)] {
		if r.heap[freed.Object] || !r.hasRoom() {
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
	return &r.trace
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
	pieces := r.library.cut(raw, modules)
	index, next, now := len(r.trace.Snapshots), 0, r.spare[:0]
	snapshot := schemas.Snapshot{Message: message, Moment: moment}
	for _, i := range r.library.inOrder(pieces) {
		p := &pieces[i%placesInKey]
		open := r.continued(&p.region, index, next)
		if r.trace.Regions[open.index].First < index {
			next = open.place + 1
		}
		open.place, now = len(now), append(now, open)
		for _, span := range open.update(p.contents, raw) {
			data := slices.Clone(p.contents[span[0]:span[1]])
			r.patched += len(data)
			snapshot.Patches = append(snapshot.Patches, schemas.Patch{Region: open.index, Offset: uint64(span[0]), Data: data})
		}
	}
	for _, open := range r.latest {
		if r.trace.Regions[open.index].End <= index {
			delete(r.open, open.key)
		}
	}
	r.latest, r.spare = now, r.latest
	r.trace.Snapshots = append(r.trace.Snapshots, snapshot)
}

// placesInKey is more than a snapshot has pieces.
const placesInKey = 1 << 25

// inOrder returns a key for each piece, whose remainder by placesInKey is its index. The runtime lists heap blocks
// last, in an order that depends on their addresses, and the keys have them in order of allocation.
func (l *Library) inOrder(pieces []piece) []uint64 {
	l.keys = l.keys[:0]
	for i := range pieces {
		key := uint64(i)
		if region := &pieces[i].region; region.Storage == schemas.StorageHeap {
			key += (region.Object + 1) * placesInKey
		}
		l.keys = append(l.keys, key)
	}
	if first := slices.IndexFunc(l.keys, func(key uint64) bool { return key >= placesInKey }); first >= 0 {
		slices.Sort(l.keys[first:])
	}
	return l.keys
}

// continued extends the region's life to the snapshot at index, starting it if it is new. Most often it is latest[likely].
func (r *Recorder) continued(region *schemas.Region, index, likely int) (open *openRegion) {
	key := regionKey{region.Storage, region.Object, region.Address, region.Size, region.Site}
	if likely < len(r.latest) && r.latest[likely].key == key {
		open = r.latest[likely]
	} else if open = r.open[key]; open == nil {
		open = &openRegion{key: key, index: len(r.trace.Regions)}
		r.open[key] = open
		if region.Storage == schemas.StorageHeap {
			r.heap[region.Object] = true
		} else {
			region.Object = otherObjects + uint64(open.index)
		}
		region.First = index
		r.trace.Regions = append(r.trace.Regions, *region)
	}
	r.trace.Regions[open.index].End = index + 1
	return open
}
