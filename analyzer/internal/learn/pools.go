package learn

import (
	"statewalk/analyzer/internal/memdiff"
	"statewalk/schemas"
)

// pools knows the memory that the server hands out itself, again and again. There, a word holds a pointer at
// one time and something else at another. What such memory keeps is mostly what was left behind.
type pools struct {
	// mixed has, for each kind of object, the words that have held both.
	mixed   map[schemas.Object]*extent
	counted map[wordKey]bool
	// sizes has those of the blocks that have come or gone, for each allocation site.
	sizes map[schemas.Object]map[uint64]bool
	// changed counts the words of each kind that have. busy counts the sizes of a site with many such, and pooled those that are pools.
	changed, busy, pooled map[schemas.Object]int
	seen                  map[wordKey]bool
}

type extent struct {
	first int32
	words int
}

// enoughMixed words are more than a union or two.
const enoughMixed = 4

func kindOf(object schemas.Object) schemas.Object {
	object.Slot = 0
	return object
}

func siteOf(object schemas.Object) schemas.Object {
	return schemas.Object{Storage: object.Storage, Module: object.Module, Site: object.Site}
}

func (p *pools) note(objects []schemas.Object, w *word, l looks) {
	if p.mixed == nil {
		p.counted, p.seen, p.changed, p.busy = map[wordKey]bool{}, map[wordKey]bool{}, map[schemas.Object]int{}, map[schemas.Object]int{}
		p.mixed, p.sizes, p.pooled = map[schemas.Object]*extent{}, map[schemas.Object]map[uint64]bool{}, map[schemas.Object]int{}
	}
	object := objects[w.object]
	kind, site := kindOf(object), siteOf(object)
	if !p.seen[w.wordKey] && len(p.seen) < maxKnown {
		p.seen[w.wordKey] = true
		if p.changed[kind]++; p.changed[kind] == 2*enoughMixed {
			p.busy[site]++
		}
	}
	switch {
	case w.word == memdiff.CountWord && object.Storage == schemas.StorageHeap:
		if p.sizes[site] == nil {
			p.sizes[site] = map[uint64]bool{}
		}
		p.sizes[site][object.Size] = true
	case l.pointer && l.plain && !p.counted[w.wordKey] && len(p.counted) < maxKnown:
		p.counted[w.wordKey] = true
		if p.mixed[kind] == nil {
			p.mixed[kind] = &extent{first: w.word}
		}
		e := p.mixed[kind]
		if e.first, e.words = min(e.first, w.word), e.words+1; e.words == enoughMixed && object.Storage == schemas.StorageHeap {
			p.pooled[site]++
		}
	}
}

// covers reports whether a word lies in a pool. What comes before the first mixed word may have been allocated for good.
func (p *pools) covers(object schemas.Object, w *word) bool {
	// A wrapper around malloc is the site of all kinds of struct, and of a few sizes that several types share.
	e, site := p.mixed[kindOf(object)], siteOf(object)
	return p.pooled[site] >= 2 && 2*p.pooled[site] >= p.busy[site] || e != nil && e.words >= enoughMixed && (w.word >= e.first || w.word == memdiff.CountWord)
}

// isSizedByData reports whether a block's site also makes blocks of nearly its size, as structs never are.
func (p *pools) isSizedByData(object schemas.Object) bool {
	sizes, near := p.sizes[siteOf(object)], 0
	for size := object.Size - min(object.Size, 7); size <= object.Size+7; size++ {
		if size > 0 && sizes[size] && (size-object.Size)%4 != 0 {
			near++
		}
	}
	return object.Size > 0 && (near >= 2 || near == 1 && object.Size%8 != 0)
}
