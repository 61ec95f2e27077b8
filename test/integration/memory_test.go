package integration

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"statewalk/executor"
	"statewalk/internal/bug"
	"statewalk/schemas"
)

// blamed lists the function of each finding that always reproduces, with a star if it needs garbage.
func (w *worker) blamed() (functions []string) {
	for _, f := range w.findings {
		name := bug.Blamed(f).Function
		if f.Unzeroed {
			name += "*"
		}
		if f.Reproduced == f.Reruns && f.Reruns > 0 {
			functions = append(functions, name)
		}
	}
	return slices.Compact(functions)
}

func TestUninitialisedReadsAreFoundByDefault(t *testing.T) {
	for tc, shape := range map[toolchain]string{
		gcc: "main", {compiler: "gcc", flags: "-O0 -fsanitize=address"}: "thread",
		{compiler: "clang", flags: "-O2"}: "thread", {compiler: "clang", flags: "-O1 -fsanitize=address"}: "main",
	} {
		t.Run(tc.compiler+tc.flags+"/"+shape, func(t *testing.T) {
			t.Parallel()
			o := options(t, tc.build(t, "leftovers.c", "-w"), shape)
			o.NoLeaks = true
			w := newWorker(t, o, schemas.Settings{})
			// The first seed is sure to be run from a cold start.
			w.run(t, importing("EARLY", "x", "SCALAR", "ARRAY", "VLA", "ALLOCA", "HUGE", "COUNT"))
			got := w.blamed()
			// Whether it takes garbage depends on what the calls before happen to leave in its place.
			if i := slices.Index(got, "scalar"); i >= 0 {
				got[i] += "*"
			}
			if want := []string{"act*", "scalar*", "array*", "vla*", "stacked*", "huge*", "counted"}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestGarbageReplacesHarmlessLeftovers(t *testing.T) {
	t.Parallel()
	o := options(t, gcc.build(t, "leftovers.c", "-w"))
	wantReplies(t, open(t, o), "LUCKY", "hello|ok")
	o.Unzeroed = true
	inBothResets(t, o, func(server *executor.Server) { wantCrash(t, replay(t, server, "LUCKY"), "SIGSEGV in scalar") })
}

func TestALoopHasGarbageInWhatItsPrefixAllocated(t *testing.T) {
	t.Parallel()
	o := options(t, gcc.build(t, "leftovers.c", "-w"))
	o.Reset = schemas.ResetPrefix
	w := newWorker(t, o, schemas.Settings{Without: schemas.TechniqueStates})
	w.run(t, importing("KEEP|x"))
	job := mutating("KEEP|a line that is long enough", 1, 300)
	job.Inference = 1
	for job.ID = 1; job.ID <= 8; job.ID++ {
		if err := w.Run(&job); err != nil || w.done.Differed > 0 {
			t.Fatalf("%+v, %v", w.done, err)
		}
		// Forks alone would crash far less often.
		if w.done.Crashes > 100 && w.done.InPlace > 200 && slices.Equal(w.blamed(), []string{"peek*"}) {
			return
		}
	}
	t.Errorf("no job crashed in place; the findings are %q", w.blamed())
}

// The job has zeroed memory, so only the check of the inputs that it keeps can show these.
func TestInputsThatALoopKeepsAreCheckedForUninitialisedReads(t *testing.T) {
	t.Parallel()
	o := options(t, gcc.build(t, "leftovers.c", "-w"))
	o.Reset = schemas.ResetPrefix
	w := newWorker(t, o, schemas.Settings{Without: schemas.TechniqueStates})
	w.run(t, importing("x"))
	job := mutating("x", 0, 1000)
	job.Donors = []schemas.Input{lines("ARRAY"), lines("VLA"), lines("ALLOCA"), lines("HUGE")}
	w.run(t, job)
	// An input with two of them shows only the first, and the first input is forked in any case.
	if got := w.blamed(); len(got) < 2 || slices.ContainsFunc(got, func(name string) bool { return !strings.HasSuffix(name, "*") }) {
		t.Errorf("the findings are %q", got)
	}
}

func TestTheStackIsTheSameInEveryReset(t *testing.T) {
	t.Parallel()
	o := options(t, gcc.build(t, "leftovers.c", "-w"))
	const input = "ALL|SCRIBBLE|ALL"
	server := open(t, o)
	if err := server.Calibrate([]schemas.Seed{{Input: lines(input)}}); err != nil || server.Ready().Reset != schemas.ResetPrefix {
		t.Errorf("%+v, %v", server.Ready(), err)
	}
	if got := replies(replay(t, server, input)); strings.Contains(got, "AAAA") {
		t.Errorf("one message's leftovers reach the next: %q", got)
	}
}

func TestACoroutineMayRunOnAnArrayOfItsCaller(t *testing.T) {
	t.Parallel()
	o := options(t, gcc.build(t, "leftovers.c", "-w"), "coroutine")
	o.Unzeroed = true
	if r := replay(t, open(t, o), "x|x"); r.Finding != nil || replies(r) != "hello|ok|ok" {
		t.Errorf("got %q and %+v", replies(r), r.Finding)
	}
}

func TestStateInABlockThatDoesNotEscape(t *testing.T) {
	for _, compiler := range []string{"g++", "clang++"} {
		for _, allocator := range []string{"malloc", "calloc", "realloc", "strdup", "new"} {
			t.Run(compiler+allocator, func(t *testing.T) {
				t.Parallel()
				server := toolchain{compiler: compiler, flags: "-O2 -x c++"}.build(t, "private.c")
				wantStates(t, inspectAll(t, options(t, server, allocator), "x|USER|x|PASS|x").Results[0], 0, 1, 2, 2, 3, 3)
			})
		}
	}
}

func TestPagesThatAreGivenBackHoldWhatTheKernelLeaves(t *testing.T) {
	t.Parallel()
	arena := filepath.Join(builds.dir, "libarena.so")
	if out, err := exec.Command("gcc", "-shared", "-fPIC", "-fno-builtin", "-o", arena, "testdata/arena.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	server := gcc.build(t, "advised.c", "-Wl,--no-as-needed", arena)
	for kind, want := range map[string]schemas.Reset{"shared": schemas.ResetPrefix, "file": schemas.ResetFork} {
		server := open(t, options(t, server, kind))
		wantReplies(t, server, "x|x", "|ok|ok")
		err := server.Calibrate([]schemas.Seed{{Input: lines("x|x")}})
		if ready := server.Ready(); err != nil || ready.Reset != want || strings.Contains(ready.ResetReason, "differs") {
			t.Errorf("with %s memory: %+v, %v", kind, ready, err)
		}
	}
}

func TestTheStackCanBeLeftAlone(t *testing.T) {
	t.Parallel()
	o := options(t, gcc.build(t, "switched.c", "-w"))
	o.Real = []string{"stack"}
	wantReplies(t, open(t, o), "x|x", "|intact|intact")
}

func TestOldCodeMayCallAnUndeclaredAllocator(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command(gcc.build(t, "undeclared.c", "-w", "-std=gnu89")).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
