package integration

import (
	"slices"
	"testing"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

func TestASmallServerHasASmallMapUnlessItRunsOtherCode(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]int{"teams.c": contract.MinMapSize, "storage.c": schemas.PlainMapSize, "undone.c": schemas.PlainMapSize} {
		server := open(t, options(t, gcc.build(t, source), "single"))
		coverage := replay(t, server, "PASS|LOGIN").Execution.Run.Coverage
		if size, last := server.Ready().MapSize, int(slices.Max(coverage).Edge()); size != want || last >= size || last < size/2 {
			t.Errorf("%s has a map of %d and edges up to %d, want %d", source, size, last, want)
		}
	}
}

func TestALargeServerHasALargeMap(t *testing.T) {
	t.Parallel()
	w := newWorker(t, options(t, toolchain{compiler: "clang", flags: "-O0"}.build(t, "large.c")), schemas.Settings{Without: schemas.TechniqueStates})
	if err := w.server.Calibrate([]schemas.Seed{{Input: lines("NOOP|WIDE")}}); err != nil || w.server.Ready().Reset != schemas.ResetPrefix {
		t.Fatalf("%+v, %v", w.server.Ready(), err)
	}
	// clang leaves it 65,536 edges, of which a map of that size would tell about 41,400 apart.
	var all schemas.CoverageSet
	all.Add(replay(t, w.server, "NOOP|WIDE").Execution.Run.Coverage)
	if all.Edges() < 55_000 {
		t.Fatalf("a map of %d tells only %d edges apart", w.server.Ready().MapSize, all.Edges())
	}

	// A loop must know all that is covered, and see what is not.
	w.run(t, importing("NOOP|NOOP"))
	job := mutating("NOOP|NOOP", 1, 30)
	job.Task, job.Span, w.covered = schemas.TaskCompare, 1, nil
	w.run(t, job)
	var found schemas.CoverageSet
	for _, covered := range w.covered {
		found.Add(covered.Coverage)
	}
	if hits := found.Hits(); w.done.InPlace == 0 || w.done.Differed > 0 || len(hits) < all.Edges()/3 || slices.Max(hits).Edge() < schemas.PlainMapSize {
		t.Errorf("it found %d of %d edges: %+v", len(hits), all.Edges(), w.done)
	}
}
