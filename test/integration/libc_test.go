package integration

import (
	"strings"
	"testing"

	"statewalk/schemas"
)

// scripts/newest-test also runs this with the newest glibc and compilers.
func TestWhatLibcDoesIsDoneInPlace(t *testing.T) {
	t.Parallel()
	for _, tc := range []toolchain{gcc, {compiler: "clang", flags: "-O2"}} {
		o := options(t, tc.build(t, "libc.c"))
		o.Reset = schemas.ResetPrefix
		t.Run(tc.compiler, func(t *testing.T) {
			t.Parallel()
			w := newWorker(t, o, schemas.Settings{Without: schemas.TechniqueStates})
			const steps = 40
			for _, verb := range []string{"TERMINAL", "FILES", "NAMES", "MEMORY", "THREAD"} {
				// From the first message on, the loop also sees what libc sets up at the first call.
				for position := range 2 {
					w.run(t, mutating(strings.Repeat(verb+"|", 4)+"x", position, steps))
					if done := w.done; done.InPlace < steps*8/10 || done.Crashes+done.Timeouts+done.Differed+done.Faults > 0 {
						done.Operators = nil
						t.Errorf("%s from message %d: %+v, with the findings %+v", verb, position, done, w.findings)
					}
				}
			}
			// A thread's stack is kept for the next, and glibc 2.42 guards it in a way that the list of mappings does not show.
			for verb, title := range map[string]string{"RECURSE": "in recurse", "ABORT": "SIGABRT in serve"} {
				w := newWorker(t, o, schemas.Settings{Without: schemas.TechniqueStates})
				w.run(t, mutating("THREAD|x|"+verb, 1, steps/4))
				if done := w.done; done.Crashes == 0 || done.Faults > 0 || len(w.findings) != 1 || !strings.Contains(w.findings[0].Title, title) {
					done.Operators = nil
					t.Errorf("%s: %+v, with the findings %+v", verb, done, w.findings)
				}
			}
		})
	}
}
