package replay

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"statewalk/scheduler"
	"statewalk/schemas"
)

func TestMetrics(t *testing.T) {
	var m machine
	for _, path := range [][]schemas.StateID{{0, 1, 1, 2, 3, 1}, {0, 2, 1}, {0, 2, 3, 7}} {
		m.learn(&scheduler.Entry{Input: make(schemas.Input, len(path)-1)}, path)
	}
	m.learn(nil, []schemas.StateID{0, 9})
	want := Metrics{Vertices: 5, Edges: 8, LongestDistance: 3, OutDegree: 1.6, MaxOutDegree: 2, Circuits: 3}
	if got := metricsOf(m.finish("", nil)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for from := range schemas.StateID(30) {
		for to := range schemas.StateID(30) {
			m.learn(&scheduler.Entry{Input: make(schemas.Input, 2)}, []schemas.StateID{0, from + 1, to + 1})
		}
	}
	if got := metricsOf(m.finish("", nil)); got.Circuits != MaxCircuits || !got.CircuitsCapped {
		t.Errorf("a complete graph gives %+v", got)
	}
}

func TestCircuitsAgreeWithTryingEveryPath(t *testing.T) {
	const seed = 1
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 500 {
		g, density := make(graph, 1+random.IntN(7)), random.Float64()
		for from := range g {
			for to := range g {
				if random.Float64() < density {
					g[from] = append(g[from], schemas.StateID(to))
				}
			}
		}
		var count func(path []schemas.StateID) int
		count = func(path []schemas.StateID) (n int) {
			for _, next := range g[path[len(path)-1]] {
				if next == path[0] {
					n++
				} else if next > path[0] && !slices.Contains(path, next) {
					n += count(append(path, next))
				}
			}
			return n
		}
		want := 0
		for root := range g {
			want += count([]schemas.StateID{schemas.StateID(root)})
		}
		if got := g.circuits(MaxCircuits); got != want {
			t.Fatalf("%v has %d circuits, not %d", g, want, got)
		}
	}
}

func TestRecommendation(t *testing.T) {
	for _, c := range []struct {
		seen      []int
		agreement []float64
		want      int
		reason    string
	}{
		{[]int{500, 40, 8, 8, 3}, []float64{1, 1, 1, 1, 1}, 10, "three quarters"},
		{[]int{9, 8, 8, 8, 3}, []float64{0.2, 0.9, 0.96, 1, 1}, 10, "three quarters"},
		{[]int{4096, 4096, 900, 800, 3}, []float64{1, 1, 1, 1, 1}, 10, "three quarters"},
		{[]int{800, 400, 100, 20, 1}, []float64{1, 1, 1, 1, 1}, 15, "never settles"},
		{[]int{9, 9, 9, 9, 1}, []float64{0.1, 0.5, 0.7, 0.6, 1}, 10, "less than 95%"},
		{[]int{1, 1}, []float64{1, 1}, 0, "two states"},
		{[]int{4096, 4096}, []float64{1, 1}, 5, "larger"},
	} {
		var rows []Row
		for i, seen := range c.seen {
			rows = append(rows, Row{Epsilon: 5 * i, StatesSeen: seen, StatesCapped: seen == 4096, Agreement: c.agreement[i]})
		}
		if got, reason := recommend(rows); got != c.want || !strings.Contains(reason, c.reason) {
			t.Errorf("%+v: got %d, %s", c, got, reason)
		}
	}
}

func TestParseSweep(t *testing.T) {
	for text, want := range map[string][]int{
		"0:10:5": {0, 5, 10}, "3:10:5": {3, 8}, "7:7:1": {7},
		"": nil, "0:100": nil, "0:100:0": nil, "9:1:1": nil, "-5:5:5": nil, "0:1001:5": nil, "0:1000:1": nil, "a:b:c": nil, "0:9:1:1": nil,
	} {
		if got, err := ParseSweep(text); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
