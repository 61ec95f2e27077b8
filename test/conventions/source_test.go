// Package conventions checks the rules of CONTRIBUTING.md that no linter knows.
package conventions

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

var checkout = os.DirFS("../..")

// files lists the project's files with an extension, leaving out test data and what is built or downloaded.
func files(t *testing.T, extension string) (found []string) {
	t.Helper()
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (name[0] == '.' || entry.Name() == "testdata" || slices.Contains([]string{"build", "dist", "out", "statewalk-demo"}, name)):
			return fs.SkipDir
		case path.Ext(name) == extension:
			found = append(found, name)
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d files that end in %s: %v", len(found), extension, err)
	}
	return found
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(checkout, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// The eye looks for a test in the header of an if or a switch, and misses a change there.
func TestNoHeaderChangesAVariable(t *testing.T) {
	positions := token.NewFileSet()
	for _, name := range files(t, ".go") {
		// The rules of the learned method are not held to this.
		if strings.HasPrefix(name, "analyzer/internal/learn/") {
			continue
		}
		file, err := parser.ParseFile(positions, name, read(t, name), parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			var first ast.Stmt
			switch statement := node.(type) {
			case *ast.IfStmt:
				first = statement.Init
			case *ast.SwitchStmt:
				first = statement.Init
			}
			if assignment, ok := first.(*ast.AssignStmt); first != nil && (!ok || assignment.Tok != token.DEFINE) {
				t.Errorf("%s: give this statement a line of its own", positions.Position(first.Pos()))
			}
		}
	}
}
