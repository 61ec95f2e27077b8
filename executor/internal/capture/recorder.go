package capture

import (
	"statewalk/runtime/contract"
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
	follower
	buffers map[contract.Buffer]bool
	patched int
}

// NewRecorder starts a trace.
func (l *Library) NewRecorder() *Recorder {
	return &Recorder{
		follower: follower{library: l, trace: new(schemas.Trace), open: map[regionKey]*openRegion{}, heap: map[uint64]bool{}},
		buffers:  map[contract.Buffer]bool{},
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
	for _, region := range r.open {
		r.trace.Regions[region.index].End = len(r.trace.Snapshots)
	}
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
	patches := r.follow(int(moment-1), modules)
	for _, patch := range patches {
		r.patched += len(patch.Data)
	}
	r.trace.Snapshots = append(r.trace.Snapshots, schemas.Snapshot{Message: message, Moment: moment, Patches: patches})
}
