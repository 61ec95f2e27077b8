package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"statewalk/internal/log/status"
)

// exitFinding is how `statewalk run` says that an input crashed or hung the server.
const exitFinding = 3

// A bench runs a statewalk binary, with all campaigns in a scratch folder.
type bench struct {
	binary, scratch string
	duration        time.Duration
	examples        []target
}

// A call is a statewalk command that has been started.
type call struct {
	cmd            *exec.Cmd
	stdout, stderr strings.Builder
}

func (b bench) start(ctx context.Context, dir string, args ...string) (*call, error) {
	c := &call{cmd: exec.CommandContext(ctx, b.binary, args...)}
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr = dir, &c.stdout, &c.stderr
	return c, c.cmd.Start()
}

func (c *call) wait() error {
	if err := c.cmd.Wait(); err != nil && c.cmd.ProcessState.ExitCode() != exitFinding {
		return fmt.Errorf("statewalk %s: %w\n%s", strings.Join(c.cmd.Args[1:], " "), err, &c.stderr)
	}
	return nil
}

func (b bench) run(ctx context.Context, dir string, args ...string) (*call, error) {
	c, err := b.start(ctx, dir, args...)
	if err != nil {
		return nil, err
	}
	return c, c.wait()
}

func (b bench) status(ctx context.Context, campaign string) (s status.Status, err error) {
	c, err := b.run(ctx, "", "status", "--json", campaign)
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal([]byte(c.stdout.String()), &s)
}
