package rig

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/examples/demo"
	"statewalk/internal/log/status"
)

// exitFinding is the status with which statewalk says that an input crashed or hung the server.
const exitFinding = 3

// Statewalk is the path of the program.
type Statewalk string

// Build compiles the checkout's statewalk into dir.
func Build(ctx context.Context, dir string) Statewalk {
	Note("building statewalk")
	path := filepath.Join(dir, "statewalk")
	Checkf(Run(exec.CommandContext(ctx, "go", "build", "-o", path, "statewalk/cmd/statewalk")), "building statewalk (run this from the checkout)")
	return Statewalk(path)
}

// Command prepares a subcommand to run in dir, which is the current folder if it is empty.
func (s Statewalk) Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(s), args...)
	cmd.Dir = dir
	return cmd
}

// Status returns the figures of the campaign in a folder.
func (s Statewalk) Status(ctx context.Context, campaign string) (figures status.Status) {
	out := Must(Output(s.Command(ctx, "", "status", "--json", campaign)))
	Check(json.Unmarshal(out, &figures))
	return figures
}

// IsFinding reports whether the error of a subcommand says only that the server crashed or hung.
func IsFinding(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == exitFinding
}

// RunFolderHelp explains the operand of a command that calls LoadTarget.
const RunFolderHelp = "A RUN_FOLDER is what an example's build.sh lays out: seeds, one *.dict and command."

// A Target is a server that is built for statewalk, and is run in Dir.
type Target struct {
	Name, Dir string
	// Inputs are the flags that name its seeds and its dictionary.
	Inputs, Command []string
}

// BuildDemo compiles the demo server in a new folder in parent.
func BuildDemo(ctx context.Context, parent string) Target {
	t := Target{Name: "demo", Dir: filepath.Join(parent, "demo"), Inputs: []string{"-i", demo.Seeds}, Command: []string{demo.Server}}
	Check(demo.Build(ctx, t.Dir, os.Stderr))
	return t
}

// LoadTarget reads a run folder.
func LoadTarget(dir string) Target {
	line, err := os.ReadFile(filepath.Join(dir, "command"))
	Checkf(err, "%s is no run folder (an example's build.sh makes one)", dir)
	command := strings.Fields(string(line))
	dictionaries, _ := fs.Glob(os.DirFS(dir), "*.dict")
	if len(dictionaries) != 1 || len(command) == 0 {
		Failf("%s is no run folder: it needs exactly one *.dict, and a command that is not empty", dir)
	}
	return Target{Name: filepath.Base(command[0]), Dir: dir, Inputs: []string{"-i", "seeds", "-x", dictionaries[0]}, Command: command}
}

// Args completes the arguments of fuzz or submit with the target's inputs and command.
func (t Target) Args(args ...string) []string {
	return slices.Concat(args, t.Inputs, []string{"--"}, t.Command)
}
