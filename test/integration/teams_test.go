package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"statewalk/executor"
	"statewalk/schemas"
)

// team returns an executor for teams.c, whose seed has shown that it can be reset in place.
func team(t *testing.T, tc toolchain, form string) *worker {
	t.Helper()
	w := newWorker(t, options(t, tc.build(t, "teams.c"), form), schemas.Settings{Without: schemas.TechniqueStates})
	if err := w.server.Calibrate([]schemas.Seed{{Name: "seed", Input: lines("LOGIN|PUT|MODE|WHO")}}); err != nil {
		t.Fatal(err)
	}
	if ready := w.server.Ready(); ready.Reset != schemas.ResetPrefix {
		t.Fatalf("the reset is %s, since %s", ready.Reset, ready.ResetReason)
	}
	return w
}

// wantFoundInPlace checks that the job's only finding has the title, and that the loop has run into it again and again.
func (w *worker) wantFoundInPlace(t *testing.T, job schemas.Job, title string) {
	t.Helper()
	w.findings = nil
	w.run(t, job)
	i := slices.IndexFunc(w.findings, func(f *schemas.Finding) bool { return strings.HasPrefix(f.Title, title) })
	if done := w.done; i < 0 || w.findings[i].Reproduced != 3 || done.Hits[w.findings[i].Signature] < job.Count/10 || done.InPlace < job.Count*8/10 {
		done.Operators = nil
		t.Errorf("want %q: %+v, with the findings %q", title, done, w.titles())
	}
}

func TestThreadsAndProcessesAreResetTogether(t *testing.T) {
	for _, c := range []struct {
		tc   toolchain
		form string
	}{{gcc, "single"}, {gcc, "pool"}, {gcc, "prefork"}, {gcc, "forking"}, {gcc, "separated"},
		{gcc, "polling"}, {gcc, "handing"}, {asan, "pool"}} {
		t.Run(c.tc.flags+c.form, func(t *testing.T) {
			t.Parallel()
			w := team(t, c.tc, c.form)
			const steps, parent = 300, "WHO|WHO|LOGIN|WHO"
			w.run(t, importing(parent))
			for position := range 3 {
				w.run(t, mutating(parent, position, steps))
				if done := w.done; done.InPlace < steps*8/10 || done.Crashes+done.Timeouts+done.Differed+done.Faults > 0 {
					done.Operators = nil
					t.Fatalf("from message %d: %+v, with the findings %q", position, done, w.titles())
				}
			}
			// The state is in the monitor or in a worker, where there is one.
			w.wantFoundInPlace(t, mutating("LOGIN|MODE|WHO|PUT", 2, steps), "SIGSEGV in answer")
		})
	}
}

func TestAParentReactsToItsChildInPlace(t *testing.T) {
	for _, form := range []string{"forking", "separated"} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			team(t, gcc, form).wantFoundInPlace(t, mutating("FAIL|WHO", 1, 200), "SIGSEGV in on_status")
		})
	}
}

func TestAMasterSeesItsWorkerEnd(t *testing.T) {
	t.Parallel()
	inBothResets(t, options(t, gcc.build(t, "teams.c"), "prefork"), func(server *executor.Server) {
		for range 10 {
			wantReplies(t, server, "WHO|LEAVE", "hello|1 0|")
			wantCrash(t, replay(t, server, "FAIL|LEAVE"), "SIGSEGV in on_status")
		}
	})
	w := team(t, gcc, "prefork")
	w.wantFoundInPlace(t, mutating("FAIL|WHO|LEAVE", 1, 200), "SIGSEGV in on_status")
}

func TestTheChildOfARawCloneHasAllItsSnapshots(t *testing.T) {
	t.Parallel()
	count := func(form string) int {
		return len(replay(t, open(t, options(t, gcc.build(t, "teams.c"), form)), "WHO|LOGIN|WHO").Execution.Trace.Snapshots)
	}
	if raw, usual := count("separated"), count("forking"); raw != usual || usual == 0 {
		t.Errorf("it has %d, and the child of a fork %d", raw, usual)
	}
}

func TestADeadlockIsAHangWhileTheServerStillAnswers(t *testing.T) {
	t.Parallel()
	inLocker := func(stack []schemas.Frame) bool {
		return slices.ContainsFunc(stack, func(f schemas.Frame) bool { return f.Function == "locker" })
	}
	inBothResets(t, options(t, gcc.build(t, "teams.c"), "locking"), func(server *executor.Server) {
		wantReplies(t, server, "WHO|WHO", "hello|1 0|2 0")
		for _, input := range []string{"TWICE|WHO", "CROSS|WHO"} {
			r := replay(t, server, input)
			if replies(r) != "hello|1 0|2 0" || r.Finding == nil || r.Finding.Outcome != schemas.OutcomeHang || !inLocker(r.Finding.Stack) {
				t.Errorf("%s gave %q and the finding %+v", input, replies(r), r.Finding)
			}
		}
	})
	w := team(t, gcc, "locking")
	w.run(t, mutating("TWICE|WHO", 1, 5))
	if len(w.findings) == 0 || !inLocker(w.findings[0].Stack) {
		t.Errorf("a loop gave %+v, with the findings %q", w.done, w.titles())
	}
}

func TestAScheduleMakesNoHangOfASpinLock(t *testing.T) {
	t.Parallel()
	for seed := range uint32(4) {
		o := options(t, gcc.build(t, "teams.c"), "contending")
		o.Timeout, o.Schedule = time.Second, schemas.Schedule{Seed: seed + 1}
		if r := replay(t, open(t, o), "WHO|WHO|LOGIN"); r.Finding != nil || replies(r) != "hello|1 0|2 0|3 1" {
			t.Errorf("%v gave %q and the finding %+v", o.Schedule, replies(r), r.Finding)
		}
	}
}

func TestATeamThatNeverRestsIsAHangAndLeavesNoProcess(t *testing.T) {
	for form, title := range map[string]string{"spinning": "hang in spin", "restarting": "hang"} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			// No other test runs a program of this name.
			o := options(t, gcc.build(t, "teams.c", "-DFOR_"+form), form)
			o.Timeout = 300 * time.Millisecond
			inBothResets(t, o, func(server *executor.Server) {
				if hang := replay(t, server, "LOGIN|WHO").Finding; hang == nil || !strings.HasPrefix(hang.Title, title) {
					t.Errorf("the finding is %+v", hang)
				}
				if got := replies(replay(t, server, "LEAVE")); got != "hello|" {
					t.Errorf("the next execution gave %q", got)
				}
			})
			programs, _ := filepath.Glob("/proc/[0-9]*/exe")
			for _, program := range programs {
				if path, _ := os.Readlink(program); path == o.Command[0] {
					t.Errorf("%s is still there", program)
				}
			}
		})
	}
}

func TestNewFilesFollowTheServersClock(t *testing.T) {
	t.Parallel()
	inBothResets(t, options(t, gcc.build(t, "teams.c"), "single"), func(server *executor.Server) {
		wantReplies(t, server, "TOUCH|TOUCH", "hello|0 1 0|0 2 0")
	})
}

func (w *worker) titles() (titles []string) {
	for _, finding := range w.findings {
		titles = append(titles, finding.Title)
	}
	return titles
}
