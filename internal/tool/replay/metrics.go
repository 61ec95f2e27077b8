package replay

import (
	"statewalk/internal/explain"
	"statewalk/schemas"
)

// MaxCircuits ends the count, which grows faster than exponentially with a machine's size.
const MaxCircuits = 10_000

// Metrics are those of the paper's Table 4. The start state is a vertex.
type Metrics struct {
	Vertices int `json:"vertices"`
	Edges    int `json:"edges"`
	// LongestDistance is the most messages that it takes to reach a state by its shortest way.
	LongestDistance int `json:"longest_distance"`
	// OutDegree is the mean over the vertices.
	OutDegree    float64 `json:"out_degree"`
	MaxOutDegree int     `json:"max_out_degree"`
	// Circuits counts the elementary ones, loops on one state included, up to MaxCircuits.
	Circuits       int  `json:"circuits"`
	CircuitsCapped bool `json:"circuits_capped"`
}

// A graph lists the successors of each state.
type graph [][]schemas.StateID

func metricsOf(m *explain.Machine) Metrics {
	g := make(graph, m.States[len(m.States)-1].ID+1)
	result := Metrics{Vertices: len(m.States), Edges: len(m.Transitions)}
	for _, t := range m.Transitions {
		g[t.From] = append(g[t.From], t.To)
		result.MaxOutDegree = max(result.MaxOutDegree, len(g[t.From]))
	}
	result.OutDegree = float64(result.Edges) / float64(result.Vertices)
	result.LongestDistance = g.longestDistance()
	circuits := g.circuits(MaxCircuits + 1)
	result.Circuits, result.CircuitsCapped = min(circuits, MaxCircuits), circuits > MaxCircuits
	return result
}

// longestDistance searches breadth first, so the state that it reaches last is the farthest.
func (g graph) longestDistance() int {
	distance := map[schemas.StateID]int{schemas.StartState: 0}
	queue := []schemas.StateID{schemas.StartState}
	for i := 0; i < len(queue); i++ {
		for _, to := range g[queue[i]] {
			if _, reached := distance[to]; !reached {
				distance[to] = distance[queue[i]] + 1
				queue = append(queue, to)
			}
		}
	}
	return distance[queue[len(queue)-1]]
}

// A circuitSearch is Johnson's (1975), for the circuits whose lowest state is root.
type circuitSearch struct {
	graph
	root         schemas.StateID
	found, limit int
	// A state stays blocked while it cannot lead back to root. behind lists those that wait for it.
	blocked []bool
	behind  []map[schemas.StateID]bool
}

func (g graph) circuits(limit int) int {
	s := circuitSearch{graph: g, limit: limit, blocked: make([]bool, len(g)), behind: make([]map[schemas.StateID]bool, len(g))}
	for ; int(s.root) < len(g) && s.found < limit; s.root++ {
		clear(s.blocked)
		clear(s.behind)
		s.visit(s.root)
	}
	return min(s.found, limit)
}

func (s *circuitSearch) visit(state schemas.StateID) (closed bool) {
	s.blocked[state] = true
	for _, next := range s.graph[state] {
		switch {
		case s.found >= s.limit:
			return true
		case next == s.root:
			s.found++
			closed = true
		case next > s.root && !s.blocked[next] && s.visit(next):
			closed = true
		}
	}
	if closed {
		s.unblock(state)
		return true
	}
	for _, next := range s.graph[state] {
		if s.behind[next] == nil {
			s.behind[next] = map[schemas.StateID]bool{}
		}
		s.behind[next][state] = true
	}
	return false
}

func (s *circuitSearch) unblock(state schemas.StateID) {
	waiting := s.behind[state]
	s.blocked[state], s.behind[state] = false, nil
	for other := range waiting {
		if s.blocked[other] {
			s.unblock(other)
		}
	}
}
