package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"statewalk/executor"
	"statewalk/internal/bug"
	"statewalk/schemas"
)

func buggy(t *testing.T) executor.Options {
	t.Helper()
	return options(t, toolchain{compiler: "gcc", flags: "-O0 -w -fsanitize=address"}.build(t, "bugs.c"))
}

// summary has the function, the minimal input and the hits of each bug.
func (w *worker) summary() (lines []string) {
	var bugs bug.Set
	for _, finding := range w.findings {
		bugs.Add(finding, time.Time{})
	}
	for _, each := range bugs.All() {
		f := each.Best
		lines = append(lines, fmt.Sprintf("%s in %s by %s, %d hits, unzeroed %v", each.First.Fault, bug.Blamed(f).Function, f.Input, w.done.Hits[f.Signature], f.Unzeroed))
	}
	return lines
}

func TestEachKindOfBugIsGroupedAndMinimised(t *testing.T) {
	t.Parallel()
	o := buggy(t)
	o.Leaks, o.MemoryLimit = true, 128<<20
	w := newWorker(t, o, schemas.Settings{})
	w.run(t, importing("x|Near", "Far", "Array", "Table", "x|Uninitialised", "Leak|x", "x|Leak", "Hoard"))
	for _, execution := range w.executions[4:7] {
		if execution.Run.Outcome != schemas.OutcomeOK {
			t.Errorf("%q is kept out of the corpus", execution.Run.Input)
		}
	}
	if err := w.Finish(time.Hour); err != nil {
		t.Fatal(err)
	}
	if w.done.Crashes != 8 {
		t.Errorf("8 inputs count as %d crashing executions", w.done.Crashes)
	}
	want := []string{
		"heap-buffer-overflow in poke by [N], 2 hits, unzeroed false", "SIGSEGV in list by [A], 2 hits, unzeroed false",
		"SIGSEGV in uninitialised by [U], 1 hits, unzeroed true", "memory-leak in leak by [L], 2 hits, unzeroed false",
		"out-of-memory in hoard by [H], 1 hits, unzeroed false",
	}
	if got := w.summary(); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAHangIsConfirmedAndMinimised(t *testing.T) {
	t.Parallel()
	o := buggy(t)
	o.Timeout = 100 * time.Millisecond
	w := newWorker(t, o, schemas.Settings{})
	w.run(t, importing("x|Spin|x"))
	if err := w.Finish(time.Hour); err != nil {
		t.Fatal(err)
	}
	if got := w.summary(); !slices.Equal(got, []string{"hang in spin by [S], 1 hits, unzeroed false"}) {
		t.Errorf("got %q", got)
	}
}
