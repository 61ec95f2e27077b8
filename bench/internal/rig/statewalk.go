package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"statewalk/internal/log/status"
)

// exitFinding is the status with which statewalk says that an input crashed or hung the server.
const exitFinding = 3

// Statewalk is the path of the program.
type Statewalk string

// Build compiles the checkout's statewalk into dir.
func Build(ctx context.Context, dir string) (Statewalk, error) {
	Note("building statewalk")
	path := filepath.Join(dir, "statewalk")
	if err := Run(exec.CommandContext(ctx, "go", "build", "-o", path, "statewalk/cmd/statewalk")); err != nil {
		return "", fmt.Errorf("building statewalk (run this from the checkout): %w", err)
	}
	return Statewalk(path), nil
}

// Command prepares a subcommand to run in dir, which is the current folder if it is empty.
func (s Statewalk) Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(s), args...)
	cmd.Dir = dir
	return cmd
}

// Status returns the figures of the campaign in a folder.
func (s Statewalk) Status(ctx context.Context, campaign string) (figures status.Status, err error) {
	out, err := Output(s.Command(ctx, "", "status", "--json", campaign))
	if err != nil {
		return figures, err
	}
	return figures, json.Unmarshal(out, &figures)
}

// IsFinding reports whether the error of a subcommand says only that the server crashed or hung.
func IsFinding(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == exitFinding
}
