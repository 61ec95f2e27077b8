package schemas

import "math/bits"

const (
	// EdgeSpace is the number of edge IDs in the largest coverage map.
	EdgeSpace = 1 << 20
	// PlainMapSize is that of a server whose size is not known.
	PlainMapSize = 1 << 16
)

// A Hit is an edge ID in the upper 24 bits and a set of hit-count classes in
// the lower 8. One execution sets exactly one class.
type Hit uint32

// NewHit records that an edge ran count times, count being at least 1. The
// classes are AFL's: 1, 2, 3, 4-7, 8-15, 16-31, 32-127, 128 and more.
func NewHit(edge uint32, count uint8) Hit {
	var class int
	switch {
	case count <= 3:
		class = int(count) - 1
	case count < 32:
		class = bits.Len8(count)
	case count < 128:
		class = 6
	default:
		class = 7
	}
	return Hit(edge<<8 | 1<<class)
}

// Edge is the edge's ID, below EdgeSpace.
func (h Hit) Edge() uint32 { return uint32(h>>8) % EdgeSpace }

// Classes is the set of hit-count classes.
func (h Hit) Classes() uint8 { return uint8(h) }

// Coverage is the coverage bitmap of one execution without its zeros, in order of edge ID.
type Coverage []Hit

// A CoverageSet is the union of many executions' coverage. Its zero value is empty.
type CoverageSet struct {
	// classes reaches at least to the highest edge.
	classes []uint8
	edges   int
}

// Edges is the number of distinct edges in the set.
func (s *CoverageSet) Edges() int { return s.edges }

// Has reports whether the set holds the edge with that hit-count class.
func (s *CoverageSet) Has(h Hit) bool { return h.Classes()&^s.classesOf(h.Edge()) == 0 }

// HasEdge reports whether the set holds the edge with any hit count.
func (s *CoverageSet) HasEdge(edge uint32) bool { return s.classesOf(edge) != 0 }

func (s *CoverageSet) classesOf(edge uint32) uint8 {
	if int(edge) >= len(s.classes) {
		return 0
	}
	return s.classes[edge]
}

// Covers reports whether c would add nothing to the set.
func (s *CoverageSet) Covers(c Coverage) bool {
	for _, h := range c {
		if !s.Has(h) {
			return false
		}
	}
	return true
}

// Add merges c into the set and reports whether the set grew.
func (s *CoverageSet) Add(c Coverage) bool {
	grew := false
	for _, h := range c {
		if s.Has(h) {
			continue
		}
		if int(h.Edge()) >= len(s.classes) {
			s.classes = append(s.classes, make([]uint8, 1<<bits.Len32(h.Edge())-len(s.classes))...)
		}
		if s.classes[h.Edge()] == 0 {
			s.edges++
		}
		s.classes[h.Edge()] |= h.Classes()
		grew = true
	}
	return grew
}

// Hits lists the set, with all of an edge's classes in one Hit.
func (s *CoverageSet) Hits() Coverage {
	hits := make(Coverage, 0, s.edges)
	for edge, classes := range s.classes {
		if classes != 0 {
			hits = append(hits, Hit(edge<<8)|Hit(classes))
		}
	}
	return hits
}

// CopyClasses fills a map with the hit-count classes of its edges.
func (s *CoverageSet) CopyClasses(to []byte) { clear(to[copy(to, s.classes):]) }

// Lacks returns the hits of c that the set does not have.
func (s *CoverageSet) Lacks(c Coverage) (lacking Coverage) {
	for _, h := range c {
		if !s.Has(h) {
			lacking = append(lacking, h)
		}
	}
	return lacking
}
