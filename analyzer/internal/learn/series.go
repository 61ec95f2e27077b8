package learn

import (
	"slices"

	"statewalk/analyzer/internal/places"
	"statewalk/schemas"
)

// A series is the values of one place over the tree. They are numbered in order of appearance, from 0 for the
// initial one, so that places which always change together have equal moves.
type series struct {
	*tree
	place  schemas.Place
	values []uint64
	moves  []move
	// unrepeated counts the moves that another run of the same messages did not make alike.
	unrepeated int
	dense      []int32
}

type move struct{ node, from, to int32 }

// follow returns the series of a place within one word.
func (t *tree) follow(place schemas.Place, w *word) *series {
	place.Initial = []uint64{w.initial}
	value := func(word uint64) uint64 { return places.Value(&place, []uint64{word}) }
	s, number := t.newSeries(place, value(w.initial))
	for _, e := range w.events {
		if from, to := value(e.Old), value(e.New); from != to {
			s.moves = append(s.moves, move{e.node, number(from), number(to)})
		}
	}
	if places.Bytes(&place, w.unsteady) != 0 {
		s.unrepeated = len(s.moves)
	}
	for _, e := range w.again {
		if from, to := value(e.Old), value(e.New); from != to {
			at, found := slices.BinarySearchFunc(s.moves, e.node, func(m move, node int32) int { return int(m.node - node) })
			if !found || s.values[s.moves[at].to] != to {
				s.unrepeated++
			}
		}
	}
	return s
}

// followText returns the series of a string that starts in w.
func (t *tree) followText(place schemas.Place, w *word) *series {
	_, count := places.Words(&place)
	histories, row := make([][]uint64, count), make([]uint64, count)
	for i := range histories {
		histories[i] = t.history(t.byKey[wordKey{w.object, w.word + int32(i)}])
		place.Initial = append(place.Initial, histories[i][0])
	}
	s, number := t.newSeries(place, places.Value(&place, place.Initial))
	s.dense = make([]int32, len(t.nodes))
	for n := 1; n < len(t.nodes); n++ {
		parent, changed := t.nodes[n].parent, false
		for i, history := range histories {
			row[i], changed = history[n], changed || history[n] != history[parent]
		}
		if s.dense[n] = s.dense[parent]; changed {
			s.dense[n] = number(places.Value(&place, row))
		}
		if s.dense[n] != s.dense[parent] {
			s.moves = append(s.moves, move{int32(n), s.dense[parent], s.dense[n]})
		}
	}
	return s
}

func (t *tree) newSeries(place schemas.Place, initial uint64) (s *series, number func(uint64) int32) {
	s, numbers := &series{tree: t, place: place, values: []uint64{initial}}, map[uint64]int32{initial: 0}
	return s, func(value uint64) int32 {
		n, known := numbers[value]
		if !known {
			n = int32(len(s.values))
			numbers[value], s.values = n, append(s.values, value)
		}
		return n
	}
}

// at returns the value's number at every node.
func (s *series) at() []int32 {
	if s.dense == nil {
		s.dense = make([]int32, len(s.nodes))
		moves := s.moves
		for i := 1; i < len(s.dense); i++ {
			for s.dense[i] = s.dense[s.nodes[i].parent]; len(moves) > 0 && moves[0].node == int32(i); moves = moves[1:] {
				s.dense[i] = moves[0].to
			}
		}
	}
	return s.dense
}

// fingerprint is equal for series with equal moves.
func (s *series) fingerprint() (sum uint64) {
	for _, m := range s.moves {
		sum = mix(sum + uint64(m.node)<<32 + uint64(m.to) + 1)
	}
	return sum
}

// movers returns the messages that ever move it, in order.
func (s *series) movers() []int32 {
	messages := make([]int32, len(s.moves))
	for i, m := range s.moves {
		messages[i] = s.nodes[m.node].message
	}
	slices.Sort(messages)
	return slices.Compact(messages)
}

// A guess predicts an outcome from a context: it takes the commonest.
type guess struct {
	counts map[[2]int64]int
	best   map[int64]int
	cases  int
}

func (g *guess) add(context, outcome int64) {
	if g.counts == nil {
		g.counts, g.best = map[[2]int64]int{}, map[int64]int{}
	}
	g.cases++
	g.counts[[2]int64{context, outcome}]++
	g.best[context] = max(g.best[context], g.counts[[2]int64{context, outcome}])
}

// errors is how many cases it gets wrong.
func (g *guess) errors() int {
	right := 0
	for _, count := range g.best {
		right += count
	}
	return g.cases - right
}

// tested is how many cases share their context with an earlier one, and so could have been wrong.
func (g *guess) tested() int { return g.cases - len(g.best) }

func pair(a, b int32) int64 { return int64(a)<<32 | int64(uint32(b)) }
