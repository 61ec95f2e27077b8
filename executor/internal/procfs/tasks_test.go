package procfs

import (
	"os/exec"
	"testing"
	"time"

	"statewalk/internal/wait"
)

func TestAThreadThatRunsOrHasEndedAwaitsNoInput(t *testing.T) {
	var r Reader
	defer r.Forget()
	spinner := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
	if err := spinner.Start(); err != nil {
		t.Fatal(err)
	}
	thread := Thread{spinner.Process.Pid, spinner.Process.Pid}
	// It may wait for the disk while it starts.
	if !wait.Within(t.Context(), time.Minute, time.Millisecond, func() bool { return !r.MayAwaitInput(thread) }) {
		t.Fatal("a thread that runs awaits input")
	}
	_ = spinner.Process.Kill()
	_ = spinner.Wait() // It was killed.
	if r.MayAwaitInput(thread) {
		t.Error("a thread that has ended awaits input")
	}
}
