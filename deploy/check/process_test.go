package check

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// A process is killed when its test ends, and shows its output if that has failed.
type process struct {
	name, log string
	// pid is the one to signal.
	pid   int
	ended chan struct{}
	err   error
}

func spawn(t *testing.T, name string, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{name: name, log: write(t, "log", ""), ended: make(chan struct{})}
	log := must(os.OpenFile(p.log, os.O_WRONLY|os.O_APPEND, 0))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	p.pid = cmd.Process.Pid
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		<-p.ended
		if t.Failed() {
			out := p.output()
			t.Logf("%s (%v):\n%s", name, p.err, out[max(0, len(out)-2000):])
		}
	})
	return p
}

func (p *process) output() string { return read(p.log) }

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) signal(signal syscall.Signal) {
	if p.running() {
		_ = syscall.Kill(p.pid, signal) // It may just have ended.
	}
}

func (p *process) wait(t *testing.T, limit time.Duration) error {
	t.Helper()
	select {
	case <-p.ended:
	case <-time.After(limit):
		t.Fatalf("%s has not ended in %v", p.name, limit)
	}
	return p.err
}

func (p *process) succeeds(t *testing.T, limit time.Duration) {
	t.Helper()
	if err := p.wait(t, limit); err != nil {
		t.Fatalf("%s: %v", p.name, err)
	}
}

// await is eventually, for as long as the process runs.
func (p *process) await(t *testing.T, attempt func() error) {
	t.Helper()
	eventually(t, p.name, func() error {
		if !p.running() {
			t.Fatalf("%s has ended", p.name)
		}
		return attempt()
	})
}
