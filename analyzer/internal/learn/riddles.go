package learn

import (
	"cmp"
	"slices"
)

// explain takes the candidates that explain replies, the best first, and returns the rest.
// With strict, the replies that one leaves unexplained count against it.
func (t *tree) explain(c *choice, candidates []*candidate, strict bool) (rest []*candidate) {
	for rest = slices.Clone(candidates); ; {
		best := t.bestExplanation(c.partition, rest, strict)
		if best < 0 {
			return rest
		}
		c.take(rest[best])
		rest = slices.Delete(rest, best, best+1)
	}
}

// A riddle is the nodes at which one message, sent in one state, got different replies. To end the conversation is one.
type riddle struct {
	nodes  []node
	errors int
}

func (t *tree) riddles(p partition) (riddles []riddle) {
	for _, m := range t.messages {
		nodes := slices.Clone(m.endings)
		for _, n := range m.nodes {
			nodes = append(nodes, t.nodes[n])
		}
		class := func(n node) int32 { return p.class[n.parent] }
		slices.SortStableFunc(nodes, func(a, b node) int { return cmp.Compare(class(a), class(b)) })
		for len(nodes) > 0 {
			var g guess
			for g.cases < len(nodes) && class(nodes[g.cases]) == class(nodes[0]) {
				g.add(0, int64(nodes[g.cases].reply))
			}
			if g.errors() > 0 {
				riddles = append(riddles, riddle{nodes[:g.cases], g.errors()})
			}
			nodes = nodes[g.cases:]
		}
	}
	return riddles
}

// bestExplanation returns the candidate that solves the most riddles for the states that it makes, or -1 if none does better than chance would.
func (t *tree) bestExplanation(p partition, candidates []*candidate, strict bool) int {
	// A value that is new in a riddle explains one reply for free.
	const perValue, least, perState = 0.75, 1.0, 0.5
	riddles := t.riddles(p)
	// A larger sample has more riddles, and more that are solved by chance.
	best, most := -1, perState*(1+float64(len(t.nodes))/4096)
	for i, c := range candidates {
		at, gain := c.at(), 0.0
		for _, r := range riddles {
			first := at[r.nodes[0].parent]
			if !slices.ContainsFunc(r.nodes, func(n node) bool { return at[n.parent] != first }) {
				continue
			}
			var g guess
			for _, n := range r.nodes {
				g.add(int64(at[n.parent]), int64(n.reply))
			}
			if strict {
				gain -= float64(g.errors())
			}
			if 3*g.errors() <= r.errors {
				gain += max(float64(r.errors-g.errors())-perValue*float64(len(g.best)-1), 0)
			}
		}
		if gain <= least {
			continue
		}
		if worth := gain / float64(max(p.split(at).classes-p.classes, 1)); worth > most {
			best, most = i, worth
		}
	}
	return best
}
