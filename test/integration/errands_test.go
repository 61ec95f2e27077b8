package integration

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"statewalk/executor"
	"statewalk/schemas"
)

func errands(t *testing.T, args ...string) executor.Options {
	t.Helper()
	o := options(t, append([]string{gcc.build(t, "errands.c", "-w")}, args...)...)
	for _, name := range []string{"a", "b", "c", "sub/d"} {
		writeFile(t, filepath.Join(o.Dir, "files", name), []byte(name+" as it was"))
	}
	return o
}

func forEachReset(t *testing.T, test func(t *testing.T, o executor.Options)) {
	t.Helper()
	t.Parallel()
	for _, reset := range []schemas.Reset{schemas.ResetFork, schemas.ResetCold} {
		t.Run(string(reset), func(t *testing.T) {
			t.Parallel()
			o := errands(t)
			o.Reset = reset
			test(t, o)
		})
	}
}

func TestAnInputLeavesNoTrace(t *testing.T) {
	forEachReset(t, func(t *testing.T, o executor.Options) {
		const b = "LIST files|LIST /run/upload|INHERITED"
		server := open(t, o)
		alone := replay(t, server, b)
		if got := replies(alone); !strings.Contains(got, "sub/d as it was") || !strings.HasSuffix(got, "|1 a - 7 1 1 6") {
			t.Fatalf("B alone gave %q", got)
		}
		for _, a := range []string{
			"DELETE files/b|RENAME files/c files/sub/e|UPLOAD files/new x|UPLOAD files/sub/d changed|RENAME files/sub files/moved",
			"MKDIR /run/upload|UPLOAD /run/upload/f x|UPLOAD files/a rewritten",
			// These spoil what the template holds open.
			"DELETE files/a|DELETE log", "SHUTDOWN",
		} {
			if got, want := replies(replay(t, server, a)), strings.Repeat("|done", len(lines(a))); got != want {
				t.Fatalf("%q gave %q", a, got)
			}
			after := replay(t, server, b)
			if replies(after) != replies(alone) || !slices.Equal(after.Execution.Run.Coverage, alone.Execution.Run.Coverage) {
				t.Errorf("after %q, B gave\n%s\nbut alone\n%s", a, replies(after), replies(alone))
			}
		}
		if contents, err := os.ReadFile(filepath.Join(o.Dir, "files", "a")); err != nil || string(contents) != "a as it was" {
			t.Errorf("the host's file is now %q (%v)", contents, err)
		}
	})
}

func TestCrashesCountWhereverTheyHappen(t *testing.T) {
	forEachReset(t, func(t *testing.T, o executor.Options) {
		server := open(t, o)
		for input, title := range map[string]string{
			"THREAD": "SIGSEGV in crash", "CHILD": "SIGSEGV in crash", "LATER|UID": "SIGSEGV in crash",
			"UNSEEN": "SIGSEGV in crash", "LATER|LINGER": "SIGSEGV in crash",
			"ABORT": "SIGABRT in run", "RECURSE": "SIGSEGV in recurse", "JUMP 64": "SIGSEGV in ",
		} {
			wantCrash(t, replay(t, server, input), title)
		}
	})
}

func TestOtherEndingsAreNoFindings(t *testing.T) {
	forEachReset(t, func(t *testing.T, o executor.Options) {
		server := open(t, o)
		for _, c := range []struct {
			input           string
			delivered       int
			closed, blocked bool
		}{
			{"EXIT|UID", 1, true, false}, {"KILL-GROUP|UID", 1, true, false}, {"SECOND|UID|UID", 1, false, true},
			{"DELEGATE|UID", 1, false, true}, {"STRAY|UID", 2, false, false}, {"HELPER|UID", 2, false, false}, {"FLOOD|UID", 2, false, false},
		} {
			r := replay(t, server, c.input)
			if r.Finding != nil || r.Execution.Run.Delivered != c.delivered || r.Closed != c.closed || r.Blocked != c.blocked {
				t.Errorf("%+v gave %d messages, closed %v, blocked %v, finding %+v", c, r.Execution.Run.Delivered, r.Closed, r.Blocked, r.Finding)
			}
			if c.delivered == 2 && !strings.HasSuffix(replies(r), "|0") {
				t.Errorf("%s: the second reply is %.40q", c.input, r.Execution.Replies[2])
			}
		}
		r, err := server.Replay(schemas.Input{[]byte("SWALLOW"), bytes.Repeat([]byte("x"), schemas.MaxMessageSize)})
		if err != nil || replies(r) != fmt.Sprint("|go|", schemas.MaxMessageSize) {
			t.Errorf("the largest message gave %q (%v)", replies(r), err)
		}
	})
}

func TestAwkwardErrandsGoAsByHand(t *testing.T) {
	forEachReset(t, func(t *testing.T, o executor.Options) {
		server := open(t, o)
		for input, want := range map[string]string{
			"POPEN|UID": "|late|0", "WATCHDOG|MUTE|EXPIRED": "|done||0", "GUARD|UID": "|done|0", "DELAY": "|4 minutes",
			"SIGNALFD": "|done", "PEEK|a|b": "|||4", "FREOPEN": "|done",
		} {
			if r := replay(t, server, input); replies(r) != want || r.Finding != nil {
				t.Errorf("%s gave %q and the finding %+v, want %q", input, replies(r), r.Finding, want)
			}
		}
	})
}

func TestAnInputThatNeedsADroppedThreadRunsCold(t *testing.T) {
	t.Parallel()
	server := open(t, errands(t, "janitor"))
	if err := server.Calibrate([]schemas.Seed{{Input: lines("UID")}}); err != nil || server.Ready().Reset == schemas.ResetCold {
		t.Fatalf("%+v, %v", server.Ready(), err)
	}
	if r := replay(t, server, "DISMISS|UID"); replies(r) != "|done|0" || r.Finding != nil {
		t.Errorf("replies are %q, with the finding %+v", replies(r), r.Finding)
	}
}

func TestHangs(t *testing.T) {
	forEachReset(t, func(t *testing.T, o executor.Options) {
		o.Timeout = 100 * time.Millisecond
		server := open(t, o)
		for _, input := range []string{"SPIN", "DOZE", "DEADLOCK|UID"} {
			if outcome := replay(t, server, input).Execution.Run.Outcome; outcome != schemas.OutcomeHang {
				t.Errorf("%s is %s, want a hang", input, outcome)
			}
		}
	})
}

func TestSourcesOfChangeAreRepeatableUnlessSwitchedOff(t *testing.T) {
	for source, message := range map[string]string{"random": "RANDOM", "clock": "TIME", "pid": "PIDS", "addresses": "ADDRESS"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			o := errands(t)
			forked := open(t, o)
			o.Reset = schemas.ResetCold
			first := replies(replay(t, forked, message))
			if again, cold := replies(replay(t, forked, message)), replies(replay(t, open(t, o), message)); first != again || first != cold {
				t.Errorf("forks gave %q and %q, and a cold start %q", first, again, cold)
			}
			if source == "pid" && !strings.HasSuffix(first, "works=1 same=1") {
				t.Errorf("repeatable IDs do not work: %q", first)
			}
			o.Real = []string{source}
			server := open(t, o)
			if a, b := replies(replay(t, server, message)), replies(replay(t, server, message)); a == b {
				t.Errorf("with --real %s, both runs gave %q", source, a)
			}
		})
	}
}

func TestSleepsAreSkippedUnlessSwitchedOff(t *testing.T) {
	t.Parallel()
	o := errands(t)
	if got := replies(replay(t, open(t, o), "SLEEP 3600|SLEEP 5")); got != "|3600|5" {
		t.Errorf("the server's clock shows sleeps of %q", got)
	}
	o.Real, o.Timeout = []string{"sleep"}, 100*time.Millisecond
	if outcome := replay(t, open(t, o), "SLEEP 3600").Execution.Run.Outcome; outcome != schemas.OutcomeHang {
		t.Errorf("a real sleep of an hour is %s", outcome)
	}
}

func TestPrivilegesAreEmulated(t *testing.T) {
	t.Parallel()
	o := errands(t)
	if got := replies(replay(t, open(t, o), "UID|DROP")); got != "|0|ok=1 uid=65534 root-again=0" {
		t.Errorf("dropping privileges gave %q", got)
	}
	o.Unprivileged = true
	if got := replies(replay(t, open(t, o), "UID")); got == "|0" || got == "|" {
		t.Errorf("an unprivileged server has the ID %q", got)
	}
}

func TestASocketBoundLaterOnTheHostIsOutOfReach(t *testing.T) {
	t.Parallel()
	// The folder must be in the read-only part of the sandbox, which /tmp is not.
	dir, err := os.MkdirTemp(".", "socket") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	server := open(t, errands(t))
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	path, _ := filepath.Abs(filepath.Join(dir, "s"))
	if got := replies(replay(t, server, "UNIX "+path)); got != "|ENOENT" {
		t.Errorf("connecting gave %q", got)
	}
}

func TestAForkThatDiffersIsNotUsed(t *testing.T) {
	t.Parallel()
	server := open(t, errands(t, "tell-lock"))
	if err := server.Calibrate([]schemas.Seed{{Name: "one", Input: lines("UID")}}); err != nil {
		t.Fatal(err)
	}
	if ready := server.Ready(); ready.Reset != schemas.ResetCold || !strings.Contains(ready.ResetReason, "replies") {
		t.Errorf("reset is %s (%s)", ready.Reset, ready.ResetReason)
	}
}
