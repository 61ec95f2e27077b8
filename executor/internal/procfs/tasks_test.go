package procfs

import (
	"os/exec"
	"testing"
	"time"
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
	for deadline := time.Now().Add(time.Minute); r.MayAwaitInput(thread); {
		if time.Now().After(deadline) {
			t.Fatal("a thread that runs awaits input")
		}
	}
	_ = spinner.Process.Kill()
	_ = spinner.Wait() // It was killed.
	if r.MayAwaitInput(thread) {
		t.Error("a thread that has ended awaits input")
	}
}
