package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"statewalk/internal/wait"
)

// A Process is a command that has been started.
type Process struct {
	// Name stands for it in errors.
	Name string
	Cmd  *exec.Cmd
	// Log returns all that it has printed so far.
	Log func() []byte
	// ended is closed once the process has been reaped, and err says how that went.
	ended chan struct{}
	err   error
}

// Start runs a command in the background, with all its output in a new file.
func Start(name, logFile string, cmd *exec.Cmd) *Process {
	log := Must(os.Create(logFile))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	return Must(start(name, cmd, func() []byte {
		data, _ := os.ReadFile(logFile)
		return data
	}))
}

func start(name string, cmd *exec.Cmd, output func() []byte) (*Process, error) {
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	p := &Process{Name: name, Cmd: cmd, Log: output, ended: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

// A Watch looks at a process once in each interval, for as long as that runs.
type Watch struct {
	Interval time.Duration
	Look     func(PID)
}

// Output runs a command to its end, and returns its stdout. An error ends with the last lines of stdout and
// stderr, unless the caller has sent stderr elsewhere.
func Output(cmd *exec.Cmd) ([]byte, error) { return Watch{}.Output(cmd) }

// Output is the function of that name, with the process watched.
func (w Watch) Output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	p, err := start(cmd.String(), cmd, func() []byte { return append(stdout.Bytes(), stderr.Bytes()...) })
	if err != nil {
		return nil, err
	}
	// With no interval, this channel is nil.
	ticks := time.Tick(w.Interval)
	for {
		select {
		case <-ticks:
			w.Look(p.PID())
		case <-p.ended:
			return stdout.Bytes(), p.explain(p.err)
		}
	}
}

// Run is Output for a command whose output matters only if it fails.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// PID is the process's ID.
func (p *Process) PID() PID { return PID(p.Cmd.Process.Pid) }

// Kill returns once the process is gone. It may have ended before.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill()
	<-p.ended
}

// Stop sends SIGTERM, and fails unless the process ends with status 0 within the limit.
func (p *Process) Stop(limit time.Duration) error {
	_ = p.Cmd.Process.Signal(syscall.SIGTERM) // If it has ended already, p.err says how.
	select {
	case <-p.ended:
		return p.explain(p.err)
	case <-time.After(limit):
		return p.explain(fmt.Errorf("it still runs %v after SIGTERM", limit))
	}
}

func (p *Process) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s", p.Name, err, LastLines(p.Log()))
}

// LastLines returns as much of a command's output as an error should quote.
func LastLines(output []byte) string {
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}

// A Waiter waits for what some processes are to bring about.
type Waiter struct {
	// Patience is how long one wait may last, and Interval the pause between its checks.
	Patience, Interval time.Duration
	Processes          []*Process
}

// CheckAlive fails if any of the processes has ended.
func (w *Waiter) CheckAlive() (err error) {
	for _, p := range w.Processes {
		select {
		case <-p.ended:
			err = errors.Join(err, p.explain(fmt.Errorf("it has ended by itself (%v)", p.Cmd.ProcessState)))
		default:
		}
	}
	return err
}

// Await repeats check until that succeeds. It fails if a process ends, or, with the last error of check, if
// patience runs out. what completes "waited 90s for".
func (w *Waiter) Await(ctx context.Context, what string, check func(context.Context) error) error {
	start := time.Now()
	return wait.Until(ctx, w.Interval, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, w.Patience)
		defer cancel()
		switch err := check(attempt); {
		case err == nil:
			return true, nil
		case time.Since(start) > w.Patience:
			return false, fmt.Errorf("waited %v for %s: %w", w.Patience, what, err)
		}
		return false, w.CheckAlive()
	})
}
