package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// patience is how long anything may take on a whole network. It allows for a busy machine.
	patience     = 90 * time.Second
	pollInterval = 250 * time.Millisecond
)

// A process runs on a host for the whole run.
type process struct {
	name  string
	host  host
	cmd   *exec.Cmd
	ended chan struct{}
}

func (n network) start(h host, program string, cmd *exec.Cmd) (*process, error) {
	p := &process{name: fmt.Sprint(program, "-", h), host: h, cmd: cmd, ended: make(chan struct{})}
	log, err := os.Create(p.logFile())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := n.on(h, cmd.Start); err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(p.ended)
	}()
	return p, nil
}

// output runs a command to its end.
func (n network) output(h host, cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := n.on(h, cmd.Run); err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), cmd.Args[1], err, &stderr)
	}
	return stdout.Bytes(), nil
}

func (p *process) logFile() string { return p.name + ".log" }

func (p *process) checkAlive() error {
	select {
	case <-p.ended:
		return fmt.Errorf("%s has ended by itself (%v)", p.name, p.cmd.ProcessState)
	default:
		return nil
	}
}

// terminate expects an orderly end.
func (p *process) terminate() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("stop %s: %w", p.name, err)
	}
	select {
	case <-p.ended:
	case <-time.After(patience):
		return fmt.Errorf("%s still runs %v after SIGTERM", p.name, patience)
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("%s has answered SIGTERM with %v", p.name, p.cmd.ProcessState)
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
