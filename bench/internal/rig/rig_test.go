package rig

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestOnlyARunningProcessIsBusy(t *testing.T) {
	for script, want := range map[string]bool{"while :; do :; done": true, "printf 'a) R b' >/proc/$$/comm; read -r _": false} {
		cmd := exec.Command("sh", "-c", script)
		if _, err := cmd.StdinPipe(); err != nil {
			t.Fatal(err)
		}
		p := Start("the shell", filepath.Join(t.TempDir(), "log"), cmd)
		w := Waiter{Patience: time.Minute, Interval: time.Millisecond}
		err := w.Await(t.Context(), script, func(context.Context) error {
			if p.PID().Busy() != want {
				return errors.New("it is in the other state")
			}
			return nil
		})
		p.Kill()
		if err != nil || p.PID().Busy() {
			t.Errorf("%s: %v, or it is still busy after its end", script, err)
		}
	}
}

func TestAProcessIsSeenUntilItEnds(t *testing.T) {
	p := Start("the sleeper", filepath.Join(t.TempDir(), "log"), exec.Command("sh", "-c", "echo last words; exec sleep 600"))
	defer p.Kill()
	w := Waiter{Patience: time.Minute, Interval: time.Millisecond, Processes: []*Process{p}}
	seen := func(context.Context) error {
		if pid := p.PID(); pid.Name() != "sleep" || pid.Resident() == 0 || pid.Descriptors() < 3 || !slices.Contains(PID(os.Getpid()).Descendants(), pid) {
			return errors.New("it is not in /proc")
		}
		return nil
	}
	if err := w.Await(t.Context(), "sleep to start", seen); err != nil {
		t.Fatal(err)
	}
	p.Kill()
	const want = "the sleeper: it has ended by itself (signal: killed)\nlast words"
	if err := w.Await(t.Context(), "sleep to come back", seen); err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAFailedStepEndsTheWorkAndCleansUp(t *testing.T) {
	var scratch string
	err := Try(func() {
		InScratch(func(dir string) {
			scratch = dir
			Checkf(os.ErrClosed, "step %d", 1)
			t.Error("the work went on")
		})
	})
	if !errors.Is(err, os.ErrClosed) || err.Error() != "step 1: file already closed" {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(scratch); scratch == "" || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder %q is left: %v", scratch, err)
	}
}

func TestTryPassesOtherPanicsOn(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "a bug" {
			t.Errorf("recovered %v", cause)
		}
	}()
	t.Errorf("Try returned %v", Try(func() { panic("a bug") }))
}

func TestOutputOfACommandThatFails(t *testing.T) {
	out, err := Output(exec.Command("sh", "-c", "echo result; echo cause >&2; exit 3"))
	if string(out) != "result\n" || !IsFinding(err) || !strings.HasSuffix(err.Error(), "exit status 3\nresult\ncause") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestGrowthComparesTheLastTenthWithTheMiddle(t *testing.T) {
	long := slices.Concat(slices.Repeat(Series{1}, 45), slices.Repeat(Series{4}, 10), slices.Repeat(Series{9}, 35), slices.Repeat(Series{5}, 10))
	if got := []float64{long.Growth(), Series{2, 3}.Growth()}; !slices.Equal(got, []float64{0.25, 0.5}) || !math.IsNaN(Series{}.Growth()) {
		t.Errorf("got %v, and %v for no samples", got, Series{}.Growth())
	}
}
