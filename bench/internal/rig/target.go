package rig

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/examples/demo"
)

// RunFolderHelp explains the operand of a command that calls LoadTarget.
const RunFolderHelp = "A RUN_FOLDER is what an example's build.sh lays out: seeds, one *.dict and command."

// A Target is a server that is built for statewalk, and is run in Dir.
type Target struct {
	Name, Dir string
	// Inputs are the flags that name its seeds and its dictionary.
	Inputs, Command []string
}

// BuildDemo compiles the demo server in a new folder in parent.
func BuildDemo(ctx context.Context, parent string) (Target, error) {
	t := Target{Name: "demo", Dir: filepath.Join(parent, "demo"), Inputs: []string{"-i", demo.Seeds}, Command: []string{demo.Server}}
	return t, demo.Build(ctx, t.Dir, os.Stderr)
}

// LoadTarget reads a run folder.
func LoadTarget(dir string) (Target, error) {
	line, err := os.ReadFile(filepath.Join(dir, "command"))
	if err != nil {
		return Target{}, fmt.Errorf("%s is no run folder (an example's build.sh makes one): %w", dir, err)
	}
	command := strings.Fields(string(line))
	dictionaries, _ := fs.Glob(os.DirFS(dir), "*.dict")
	if len(dictionaries) != 1 || len(command) == 0 {
		return Target{}, fmt.Errorf("%s is no run folder: it needs exactly one *.dict, and a command that is not empty", dir)
	}
	return Target{Name: filepath.Base(command[0]), Dir: dir, Inputs: []string{"-i", "seeds", "-x", dictionaries[0]}, Command: command}, nil
}

// Args completes the arguments of fuzz or submit with the target's inputs and command.
func (t Target) Args(args ...string) []string {
	return slices.Concat(args, t.Inputs, []string{"--"}, t.Command)
}
