// Package mvp finds the state nearest to a digest in a multi-vantage-point tree (Bozkaya and Ozsoyoglu, 1997).
//
// TLSH's distance is no metric, so the tree is laid out and pruned by a metric
// that bounds it from below, and its answers are those of a linear scan.
package mvp

import (
	"cmp"
	"math"
	"slices"

	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

const (
	vantagePoints = 2
	// rings is into how many parts each vantage point divides the rest.
	rings = 3
	// leafSize keeps leaves large enough that a split fills every ring.
	leafSize = 32
)

// A Tree holds states by digest. Its zero value is empty.
type Tree struct {
	root node
	size int
}

type point struct {
	digest tlsh.Digest
	state  schemas.StateID
	// path is the metric to each vantage point above, from the root down.
	path []int
}

// A node without children is a leaf. Otherwise its points are its vantage points.
type node struct {
	points   []point
	children []child
}

// A child holds points whose metric to each vantage point lies between low and high.
type child struct {
	node
	low, high [vantagePoints]int
}

// gap is a lower bound on the metric from a digest to the child's points, given that to the vantage points.
func (c *child) gap(metrics []int) int {
	gap := 0
	for v, m := range metrics {
		gap = max(gap, c.low[v]-m, m-c.high[v])
	}
	return gap
}

func (c *child) cover(metrics []int) {
	for v, m := range metrics {
		c.low[v], c.high[v] = min(c.low[v], m), max(c.high[v], m)
	}
}

// Len is the number of states.
func (t *Tree) Len() int { return t.size }

// Insert adds a state.
func (t *Tree) Insert(digest tlsh.Digest, state schemas.StateID) {
	t.size++
	p := point{digest: digest, state: state}
	n := &t.root
	for len(n.children) > 0 {
		metrics := p.descend(n.points)
		best := &n.children[0]
		for i := range n.children {
			if c := &n.children[i]; c.gap(metrics) < best.gap(metrics) {
				best = c
			}
		}
		best.cover(metrics)
		n = &best.node
	}
	n.points = append(n.points, p)
	if len(n.points) > leafSize {
		n.split()
	}
}

// descend extends p's path past the vantage points, and returns the new part.
func (p *point) descend(vantage []point) []int {
	for i := range vantage {
		p.path = append(p.path, metric(p, &vantage[i]))
	}
	return p.path[len(p.path)-len(vantage):]
}

func metric(a, b *point) int {
	_, m := tlsh.Compare(&a.digest, &b.digest)
	return m
}

// split turns a leaf into an inner node. Its vantage points are the first point
// and the one farthest from that, so that they cut in different directions.
func (n *node) split() {
	first, rest := n.points[0], n.points[1:]
	slices.SortStableFunc(rest, func(a, b point) int { return cmp.Compare(metric(&first, &a), metric(&first, &b)) })
	n.points, rest = []point{first, rest[len(rest)-1]}, rest[:len(rest)-1]
	depth := len(first.path)
	for i := range rest {
		rest[i].descend(n.points)
	}
	for ring := range slices.Chunk(rest, (len(rest)+rings-1)/rings) {
		slices.SortStableFunc(ring, func(a, b point) int { return cmp.Compare(a.path[depth+1], b.path[depth+1]) })
		for part := range slices.Chunk(ring, (len(ring)+rings-1)/rings) {
			c := child{node: node{points: slices.Clone(part)}, low: [...]int{math.MaxInt, math.MaxInt}}
			for _, p := range part {
				c.cover(p.path[depth:])
			}
			n.children = append(n.children, c)
		}
	}
}

// Nearest finds the state at the least TLSH distance, if that is at most radius,
// among those whose ID is at most last. Among equals it takes the lowest ID.
func (t *Tree) Nearest(digest *tlsh.Digest, radius int, last schemas.StateID) (schemas.StateID, bool) {
	s := t.search(digest, radius, last)
	return s.state, s.found
}

type search struct {
	digest *tlsh.Digest
	last   schemas.StateID
	// radius shrinks to the distance of the best state so far.
	radius   int
	state    schemas.StateID
	found    bool
	compared int
}

func (t *Tree) search(digest *tlsh.Digest, radius int, last schemas.StateID) search {
	s := search{digest: digest, radius: radius, last: last}
	s.visit(&t.root, make([]int, 0, 16*vantagePoints))
	return s
}

// visit takes the metric from the digest to each vantage point above n.
func (s *search) visit(n *node, path []int) {
	if len(n.children) == 0 {
		for i := range n.points {
			if p := &n.points[i]; !s.excludes(p, path) {
				s.consider(p)
			}
		}
		return
	}
	for i := range n.points {
		path = append(path, s.consider(&n.points[i]))
	}
	metrics := path[len(path)-vantagePoints:]
	// Children that could hold the digest itself go first, to shrink the radius early.
	for _, inside := range [...]bool{true, false} {
		for i := range n.children {
			if gap := n.children[i].gap(metrics); (gap == 0) == inside && gap <= s.radius {
				s.visit(&n.children[i].node, path)
			}
		}
	}
}

// excludes reports whether the triangle inequality puts p beyond the radius.
func (s *search) excludes(p *point, path []int) bool {
	for i, m := range path {
		if max(m-p.path[i], p.path[i]-m) > s.radius {
			return true
		}
	}
	return false
}

// consider takes p if it is the best so far, and returns the metric to it.
func (s *search) consider(p *point) int {
	s.compared++
	distance, metric := tlsh.Compare(s.digest, &p.digest)
	if p.state <= s.last && (distance < s.radius || distance == s.radius && (!s.found || p.state < s.state)) {
		s.radius, s.state, s.found = distance, p.state, true
	}
	return metric
}
