package learn

import (
	"slices"

	"statewalk/analyzer/internal/naming"
	"statewalk/schemas"
)

// The values of more than mostJudged places together are seldom the same twice.
const mostJudged = 16

// sift returns the candidates that count even if no reply depends on them, and those that might, but have never gone back.
func (t *tree) sift(candidates []*candidate) (trusted, unproven []*candidate) {
	trusted = slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool {
		return c.grade > register
	})
	for before := 0; before != len(trusted) && len(trusted) <= mostJudged; {
		joint := t.noChoice().partition
		for _, c := range trusted {
			joint = joint.split(c.at())
		}
		before = len(trusted)
		trusted = slices.DeleteFunc(trusted, func(c *candidate) bool { return c.grade != machine && c.isErratic(joint) })
	}
	trusted = slices.DeleteFunc(trusted, func(c *candidate) bool {
		if c.grade != machine && c.isOneWay() {
			unproven = append(unproven, c)
			return true
		}
		return false
	})
	if len(trusted) <= mostJudged && len(t.riddles(t.noChoice().partition)) > 0 {
		trusted = t.grounded(trusted)
	}
	return trusted, unproven
}

// grounded keeps the machines, the places that explain replies, and those whose moves follow from the ones kept.
// A free list and its items account for each other's moves, and for nothing else.
func (t *tree) grounded(candidates []*candidate) []*candidate {
	kept := t.noChoice()
	for _, c := range candidates {
		if c.grade == machine {
			kept.take(c)
		}
	}
	rest := t.explain(&kept, candidates, false)
	for before := 0; before != len(rest); {
		before = len(rest)
		rest = slices.DeleteFunc(rest, func(c *candidate) bool {
			finer := kept.split(c.at())
			if c.grade != machine && c.isErratic(finer) {
				return false
			}
			kept.partition = finer
			return true
		})
	}
	return slices.DeleteFunc(candidates, func(c *candidate) bool { return slices.Contains(rest, c) })
}

// isErratic reports whether the same message, in the same state and with the same reply, moves it at one time and not at another.
// Then it depends on something that is no state, as the head of a free list does.
func (s *series) isErratic(states partition) bool {
	const leastErrors, tolerated = 2, 100
	at, errors := s.at(), 0
	for _, m := range s.movers() {
		var g guess
		for _, n := range s.messages[m].nodes {
			g.add(pair(states.class[s.nodes[n].parent], int32(s.nodes[n].reply)), int64(at[n]))
		}
		errors += g.errors()
	}
	return errors >= leastErrors && errors*tolerated > len(s.moves)
}

func (s *series) isOneWay() bool {
	return !slices.ContainsFunc(s.moves, func(m move) bool { return m.to < m.from })
}

// isFlag reports whether a place that has never gone back is state, given the states that the other places make.
// It is not if it may be the start of a count, or is what an episode that can come again has left behind.
func (c *candidate) isFlag(others partition) bool {
	if !c.mayRecur(others) {
		return true
	}
	if c.mayCount() && !c.restsAgain(func(n node) int32 { return others.class[n.parent] }) {
		return false
	}
	return slices.ContainsFunc(c.moves, func(m move) bool {
		return c.nodes[m.node].whole && others.class[m.node] == others.class[c.nodes[m.node].parent]
	})
}

// mayCount reports whether it has only ever gone up by 1, and what did that has not happened again with the same reply.
func (c *candidate) mayCount() bool {
	if _, ones := c.direction(); !ones || c.hint >= naming.Discrete || c.place.View != schemas.ViewByte {
		return false
	}
	return !c.restsAgain(func(n node) int32 { return int32(n.reply) })
}

// restsAgain reports whether the messages that mostly move it have come again, in like circumstances, when it was at its last value.
func (s *series) restsAgain(circumstances func(node) int32) bool {
	at, causes, rested, common := s.at(), map[int64]int{}, 0, 0
	for _, m := range s.moves {
		n := s.nodes[m.node]
		if causes[pair(n.message, circumstances(n))]++; !s.messages[n.message].isRare() {
			common++
		}
	}
	for _, n := range s.nodes[1:] {
		if cause := pair(n.message, circumstances(n)); int(at[n.parent]) == len(s.values)-1 {
			rested, causes[cause] = rested+causes[cause], 0
		}
	}
	return rested > 0 && 5*rested >= 2*common
}

// mayRecur reports whether a conversation can come back to the state in which a place first moved.
func (s *series) mayRecur(states partition) bool {
	next := make([][]int32, states.classes)
	for i, n := range s.nodes {
		if from := states.class[n.parent]; !slices.Contains(next[from], states.class[i]) {
			next[from] = append(next[from], states.class[i])
		}
	}
	first := s.moves[0].node
	reached := []int32{states.class[first]}
	for i := 0; i < len(reached); i++ {
		for _, class := range next[reached[i]] {
			if !slices.Contains(reached, class) {
				reached = append(reached, class)
			}
		}
	}
	return slices.Contains(reached, states.class[s.nodes[first].parent])
}
