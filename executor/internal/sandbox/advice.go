package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox/layout"
)

// A Miss is a path that the server asked for, and that the sandbox may have kept from it.
type Miss struct {
	Path string
	// Writes says that the server meant to make or change the file.
	Writes bool
}

// Missed reports whether the sandbox has nothing that can be opened at an absolute path.
// It is called inside, and resolves the path as far as that goes there.
func (b *Box) Missed(path string, writes bool) (Miss, bool) {
	path = layout.Resolve(path)
	info, err := os.Lstat(path)
	return Miss{path, writes}, !layout.System(path) && (err != nil || closed(info))
}

// Mentioned returns the misses among the words of a text, such as a shell's or the loader's complaint.
func (b *Box) Mentioned(text string) []Miss {
	var misses []Miss
	for _, path := range layout.Words(text) {
		if !filepath.IsAbs(path) {
			path = b.dir + "/" + path
		}
		if miss, missed := b.Missed(path, false); missed {
			misses = append(misses, miss)
		}
	}
	return misses
}

// Advise names the flag that brings in each missed path that the host has. It is called outside.
func (c *Config) Advise(misses []Miss) []string {
	const few = 5
	var advice []string
	var named []string
	// The last are the likeliest to be why the server failed.
	for _, miss := range slices.Backward(misses) {
		path, flag := miss.Path, "--readable"
		if miss.Writes {
			flag = "--writable"
			if unix.Access(path, unix.F_OK) != nil {
				path = filepath.Dir(path)
			}
		}
		// To bring in a whole home is no good advice.
		if len(advice) == few || slices.Contains(named, path) || slices.Contains(c.Homes, path) ||
			c.checkNamed(path) != nil || unix.Access(path, unix.R_OK) != nil {
			continue
		}
		named = append(named, path)
		advice = append(advice, fmt.Sprintf("the server asked for %q, which the sandbox hides; %s %q brings it in", miss.Path, flag, path))
	}
	return advice
}
