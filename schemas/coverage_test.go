package schemas

import "testing"

func TestHitCountClasses(t *testing.T) {
	for class, bounds := range [][2]int{{1, 1}, {2, 2}, {3, 3}, {4, 7}, {8, 15}, {16, 31}, {32, 127}, {128, 255}} {
		for count := bounds[0]; count <= bounds[1]; count++ {
			if h := NewHit(EdgeSpace-1, uint8(count)); h.Edge() != EdgeSpace-1 || h.Classes() != 1<<class {
				t.Errorf("count %d gives edge %d and classes %08b", count, h.Edge(), h.Classes())
			}
		}
	}
}

func TestCoverageSetGrowsByEdgeOrClass(t *testing.T) {
	var set CoverageSet
	for i, step := range []struct {
		coverage Coverage
		grows    bool
		edges    int
	}{
		{nil, false, 0},
		{Coverage{NewHit(0, 1), NewHit(9, 4)}, true, 2},
		{Coverage{NewHit(9, 7)}, false, 2},
		{Coverage{NewHit(9, 8)}, true, 2},
		{Coverage{NewHit(0, 1), NewHit(10, 1)}, true, 3},
	} {
		covered, grew := set.Covers(step.coverage), set.Add(step.coverage)
		if covered == step.grows || grew != step.grows || set.Edges() != step.edges {
			t.Errorf("step %d: covered %v, grew %v, %d edges", i, covered, grew, set.Edges())
		}
	}
	if !set.HasEdge(9) || set.HasEdge(8) || set.Has(NewHit(9, 1)) {
		t.Error("the set confuses edges and classes")
	}
}
