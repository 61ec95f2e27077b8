package folder

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"statewalk/schemas"
)

// A Move is that of a project, told by where its campaign's folder was and is. Its zero value moves nothing.
type Move struct {
	from, to string
	// root is the innermost folder that held both the campaign and the working folder.
	root string
}

// MoveOf takes the campaign folder's absolute path of then, its path of now, and the server's working
// folder and program of then. The project has moved along with the campaign if the server has.
func MoveOf(from, to, dir, program string) Move {
	to, _ = filepath.Abs(to)
	m := Move{from, to, from}
	for m.root != filepath.Dir(m.root) && !within(dir, m.root) {
		m.root = filepath.Dir(m.root)
	}
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	moved := m.Path(program) != program && exists(m.Path(program))
	// Of a program that is installed outside the project, only the working folder can tell.
	if installed := !filepath.IsAbs(program) || exists(program); moved || installed && !exists(dir) {
		return m
	}
	return Move{}
}

// MoveFor is MoveOf for a session of the campaign that is in dir now, or has no folder.
func MoveFor(session *schemas.Campaign, dir string) Move {
	if dir == "" || len(session.Command) == 0 {
		return Move{}
	}
	dir, _ = filepath.Abs(dir)
	// Where a session does not say, the usual place is in the working folder.
	return MoveOf(cmp.Or(session.Folder, filepath.Join(session.Dir, filepath.Base(dir))), dir, session.Dir, session.Command[0])
}

// Path returns what lies to the campaign's folder as an absolute path did, or that path if nothing does.
// A file that the server has yet to make, such as its socket, goes with a folder that is gone.
func (m Move) Path(path string) string {
	relative, err := filepath.Rel(m.from, path)
	above := within(m.root, path) && !within(path, m.root)
	if err != nil || !filepath.IsAbs(path) || above {
		return path
	}
	moved := filepath.Join(m.to, relative)
	if exists(moved) || !exists(filepath.Dir(path)) && exists(filepath.Dir(moved)) {
		return moved
	}
	return path
}

// pathInWord finds those in --config=/etc/x, in unix:///run/x, in PATH=/a:/b and in shell commands.
var pathInWord = regexp.MustCompile(`(^|unix://|[\s='":])(/[^/\s'";|&:][^\s'";|&:]*)`)

// Word is Path for a word of a command, or else for the paths within it.
func (m Move) Word(word string) string {
	// A path that stands alone, or after a name, may have spaces.
	start := strings.Index(word, "=") + 1
	if moved := m.Path(word[start:]); moved != word[start:] && exists(moved) {
		return word[:start] + moved
	}
	return pathInWord.ReplaceAllStringFunc(word, func(match string) string {
		parts := pathInWord.FindStringSubmatch(match)
		return parts[1] + m.Path(parts[2])
	})
}

// Words is Word for each.
func (m Move) Words(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = m.Word(word)
	}
	return words
}

func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Present returns a session as it would be run today from the campaign's folder dir, which is empty
// if it has none: its paths follow a project that has moved, and no --env has a value.
func Present(session *schemas.Campaign, dir string) *schemas.Campaign {
	return Relocate(dir, session, nil).Campaign
}
