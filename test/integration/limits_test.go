package integration

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"statewalk/executor"
	"statewalk/schemas"
)

// greedy has a limit on memory that is above the room which the private files have without one.
func greedy(t *testing.T, args ...string) executor.Options {
	t.Helper()
	o := options(t, append([]string{gcc.build(t, "greedy.c", "-w")}, args...)...)
	o.MemoryLimit = 160 << 20
	return o
}

func wantRunaway(t *testing.T, server *executor.Server, verb, fault string) {
	t.Helper()
	r := replay(t, server, verb)
	wantCrash(t, r, fault+" in ")
	if r.Finding != nil && !slices.ContainsFunc(r.Finding.Stack, func(f schemas.Frame) bool { return f.Function == strings.ToLower(verb) }) {
		t.Errorf("%s has the stack %v", verb, r.Finding.Stack)
	}
}

func TestSharedMemoryAndFilesCountOnce(t *testing.T) {
	t.Parallel()
	server := open(t, greedy(t))
	for _, verb := range []string{"MAPS", "STORES", "BUFFERS"} {
		wantRunaway(t, server, verb, "out-of-memory")
	}
	wantReplies(t, server, "MODEST|READS", "|ok|ok")
}

func TestALoopLeavesARunawayToAFork(t *testing.T) {
	t.Parallel()
	o := greedy(t)
	o.MemoryLimit, o.Reset = 16<<20, schemas.ResetPrefix
	for _, verb := range []string{"MAPS", "TOUCHES", "STORES", "BUFFERS"} {
		w := newWorker(t, o, schemas.Settings{Without: schemas.TechniqueStates})
		// No edge is news, so only the loop's own count can have the input forked.
		var all schemas.Coverage
		for edge := range uint32(w.server.Ready().MapSize) {
			for _, count := range []uint8{1, 2, 3, 4, 8, 16, 32, 128} {
				all = append(all, schemas.NewHit(edge, count))
			}
		}
		w.Apply(schemas.Record{Event: &schemas.Covered{Inference: 1, Coverage: all}})
		w.run(t, mutating("x|x|x|x|"+verb, 1, 4))
		if len(w.findings) == 0 || w.findings[0].Fault != "out-of-memory" {
			t.Errorf("%s: %+v, with the findings %+v", verb, w.done, w.findings)
		}
	}
}

func TestARunawayForkIsStoppedAndHasAStack(t *testing.T) {
	t.Parallel()
	foreign := filepath.Join(builds.dir, "foreign")
	if out, err := exec.Command("gcc", "-w", "-DFOREIGN", "-o", foreign, "testdata/greedy.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	o := greedy(t, foreign)
	for reset, verbs := range map[schemas.Reset]string{schemas.ResetFork: "DOUBLES RUNS", schemas.ResetCold: "ABANDONS SPAWNS"} {
		o.Reset = reset
		server := open(t, o)
		for verb := range strings.FieldsSeq(verbs) {
			wantRunaway(t, server, verb, "too-many-processes")
		}
		wantReplies(t, server, "x", "|ok")
	}
	wantReplies(t, open(t, o), "REAPS", "|ok")
}
