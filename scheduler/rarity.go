package scheduler

import (
	"slices"

	"statewalk/schemas"
)

// rarestKept is how many of its edges an entry remembers. An edge only ever gets more common.
const rarestKept = 4

// holders counts the entries that cover each edge.
type holders map[uint32]int

// add counts an entry's edges, and returns the rarest.
func (h holders) add(coverage schemas.Coverage) (rarest []uint32) {
	for _, hit := range coverage {
		edge := hit.Edge()
		h[edge]++
		at := len(rarest)
		for at > 0 && h[rarest[at-1]] > h[edge] {
			at--
		}
		if at < rarestKept {
			rarest = slices.Insert(rarest[:min(len(rarest), rarestKept-1)], at, edge)
		}
	}
	return rarest
}

// rarity is 1 for an entry that has an edge to itself, and falls as more share its rarest.
func (h holders) rarity(entry *Entry) (rarity float64) {
	for _, edge := range entry.rarest {
		rarity = max(rarity, 1/float64(max(h[edge], 1)))
	}
	return rarity
}
