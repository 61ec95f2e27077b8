// Package puzzles has two small servers that crash when they are solved: a maze
// whose rooms share all their code, and a 32-bit key four messages deep.
package puzzles

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"statewalk/internal/seeds"
	"statewalk/runtime"
	"statewalk/schemas"
)

// A C file may not lie in a package's own folder.
//
//go:embed servers
var files embed.FS

// Build puts the puzzle maze or magic into the new folder dir, as ./server and seeds.
func Build(ctx context.Context, name, dir string) error {
	conversations, err := files.ReadFile("servers/" + name + ".seeds")
	if err == nil {
		err = errors.Join(os.CopyFS(dir, files), os.Mkdir(filepath.Join(dir, "seeds"), 0o755))
	}
	for i, conversation := range strings.Split(strings.TrimSpace(string(conversations)), "\n") {
		var input schemas.Input
		for message := range strings.SplitSeq(conversation, "|") {
			input = append(input, []byte(message+"\r\n"))
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, "seeds", fmt.Sprint(i, ".raw")), seeds.Encode(input), 0o644)
		}
	}
	if err != nil {
		return err
	}
	command, err := runtime.Command(runtime.C, []string{"-O2", "-o", filepath.Join(dir, "server"), filepath.Join(dir, "servers", name+".c")}, io.Discard)
	if err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("compiling the puzzle %s: %w\n%s", name, err, out)
	}
	return nil
}
