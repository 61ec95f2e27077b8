package capture

import (
	"cmp"
	"slices"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

const wordSize = 8

// NeedsSnapshot reports whether Watches needs a snapshot to find the places. Globals are found without one.
func NeedsSnapshot(places []schemas.Place) bool {
	return slices.ContainsFunc(places, func(p schemas.Place) bool {
		return !p.Witness && p.View != schemas.ViewCount && p.Object.Storage != schemas.StorageGlobal
	})
}

// Watches finds the places that hold state, in the server as it waits now. It leaves out those whose object is not there.
func (l *Library) Watches(places []schemas.Place) (watches []contract.Watch) {
	views := map[schemas.View]uint32{
		schemas.ViewByte: contract.ViewByte, schemas.ViewPointer: contract.ViewPointer,
		schemas.ViewText: contract.ViewText, schemas.ViewSet: contract.ViewSet,
	}
	modules := l.modules()
	pieces := l.pieces[:0]
	if raw := &l.shared.Snapshots[schemas.MomentWait-1]; raw.Complete != 0 {
		for slot, dump := range raw.Dumps[:min(raw.Count, contract.MaxDumps)] {
			pieces = l.appendPieces(pieces, raw, slot, dump, modules)
		}
	}
	// A guard names a place by its index plus 1. numbers turns that into the same for its watch.
	numbers := map[int]uint32{}
	for i, p := range places {
		view, watchable := views[p.View]
		guards := slices.ContainsFunc(places, func(other schemas.Place) bool { return other.Guard == i+1 })
		// The log may be damaged, and a wrong address would crash the server.
		inside := p.Width <= p.Object.Size+p.Object.Skew && p.Offset <= p.Object.Size+p.Object.Skew
		if !watchable || p.Witness && !guards || !inside || len(p.Initial) == 0 || len(watches) == contract.MaxWatches {
			continue
		}
		address := locate(p.Object, pieces, modules)
		if address == 0 {
			continue
		}
		watch := contract.Watch{Address: address - p.Object.Skew + p.Offset, Place: uint32(i), Width: uint32(p.Width), View: view}
		watch.Initial = p.Initial[0] >> (8 * (p.Offset % wordSize))
		if p.Width < wordSize {
			watch.Initial &= 1<<(8*p.Width) - 1
		}
		if p.Witness {
			watch.Witness = 1
		}
		watches = append(watches, watch)
		numbers[i+1] = uint32(len(watches))
	}
	for i, watch := range watches {
		watches[i].Guard = numbers[places[watch.Place].Guard]
	}
	return watches
}

// locate returns an object's address, or 0.
func locate(object schemas.Object, pieces []piece, modules []module) uint64 {
	at := slices.IndexFunc(modules, func(m module) bool { return m.Name == object.Module })
	if at < 0 {
		return 0
	}
	m := &modules[at]
	site := m.Bias + object.Site
	if object.Storage == schemas.StorageGlobal {
		if site < m.Start || site >= m.End || object.Size > m.End-site {
			return 0
		}
		return site
	}
	var alike []schemas.Region
	var firstLocal uint64
	for _, p := range pieces {
		r := p.region
		// A thread-local's site is its offset from the first of its thread's, as an address in the module.
		if r.Storage == schemas.StorageThreadLocal && r.Site == m.Start {
			if firstLocal == 0 || r.Address-firstLocal > contract.MaxRegion {
				firstLocal = r.Address
			}
			r.Site = m.Bias + r.Address - firstLocal
		}
		if r.Storage == object.Storage && r.Site == site && r.Size == object.Size && r.Name == object.Name {
			alike = append(alike, r)
		}
	}
	slices.SortStableFunc(alike, func(a, b schemas.Region) int { return cmp.Compare(a.Object, b.Object) })
	if object.Slot < 0 || object.Slot >= len(alike) {
		return 0
	}
	return alike[object.Slot].Address
}
