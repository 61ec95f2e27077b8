// Package demo lays out and builds the server that `statewalk demo` fuzzes.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"statewalk/internal/seeds"
	"statewalk/runtime"
	"statewalk/schemas"
)

//go:embed server/server.c
var source []byte

// What a demo folder holds.
const (
	Server = "./server"
	Seeds  = "seeds"
	Output = "out"

	sourceFile = "server.c"
)

// conversations are ordinary uses of the server. None has a second transaction, which the bug needs.
func conversations() map[string]string {
	return map[string]string{
		"direct":    "LOGIN demo wrong|LOGIN demo sesame|PUT colour red|GET colour|QUIT",
		"commit":    "LOGIN demo sesame|BEGIN|PUT size large|COMMIT|GET size|QUIT",
		"savepoint": "LOGIN demo sesame|BEGIN|PUT shape round|SAVE|PUT shape square|UNDO|ABORT|QUIT",
	}
}

// FreeFolder returns a name in the current folder that no earlier demo has used.
func FreeFolder() string {
	name := "statewalk-demo"
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("statewalk-demo-%d", n)
	}
}

// Build puts the server and its seeds into dir, which must be new, empty or an
// earlier demo's. A source file that is there already stays as it is.
func Build(ctx context.Context, dir string, stderr io.Writer) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(entries) == 0 {
		if err := layOut(dir); err != nil {
			return err
		}
	}
	firstLine, _, _ := bytes.Cut(source, []byte("\n"))
	if present, _ := os.ReadFile(filepath.Join(dir, sourceFile)); !bytes.HasPrefix(present, firstLine) {
		return fmt.Errorf("%s holds other files than a demo's: name a new folder with -o", dir)
	}
	command, err := runtime.Command(runtime.C, []string{"-O2", "-o", Server, sourceFile}, stderr)
	if err != nil {
		return err
	}
	compiler := exec.CommandContext(ctx, command[0], command[1:]...)
	compiler.Dir, compiler.Stderr = dir, stderr
	if err := compiler.Run(); err != nil {
		return fmt.Errorf("compiling the demo server with %s: %w", command[0], err)
	}
	return nil
}

func layOut(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, Seeds), 0o755); err != nil {
		return err
	}
	for name, lines := range conversations() {
		var input schemas.Input
		for line := range strings.SplitSeq(lines, "|") {
			input = append(input, []byte(line+"\r\n"))
		}
		if err := os.WriteFile(filepath.Join(dir, Seeds, name+".raw"), seeds.Encode(input), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, sourceFile), source, 0o644)
}
