package sandbox

import (
	"fmt"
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
	// NoFolder says that the file's folder is hidden too, and ReadOnly that neither is.
	NoFolder, ReadOnly bool
}

// Missed reports whether the sandbox hides what the host may have at an absolute path.
func (b *Box) Missed(path string, writes bool) (Miss, bool) {
	path = layout.Resolve(path)
	return Miss{Path: path, Writes: writes, NoFolder: b.plan.Hides(filepath.Dir(path))}, b.plan.Hides(path)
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
			if unix.Access(path, unix.F_OK) != nil && (miss.NoFolder || miss.ReadOnly) {
				path = filepath.Dir(path)
			}
		}
		// To bring in a whole home is no good advice.
		if len(advice) == few || slices.Contains(named, path) || slices.Contains(c.Homes, path) ||
			c.checkNamed(path) != nil || unix.Access(path, unix.R_OK) != nil {
			continue
		}
		named = append(named, path)
		if miss.ReadOnly {
			advice = append(advice, fmt.Sprintf("the server wanted to write to %q, which is read-only in the sandbox; %s %q gives it a copy", miss.Path, flag, path))
		} else {
			advice = append(advice, fmt.Sprintf("the server asked for %q, which the sandbox hides; %s %q brings it in", miss.Path, flag, path))
		}
	}
	return advice
}
