package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"statewalk/internal/text"
)

// A plan is how to make a working copy. It comes first, since its size decides where the copy can go.
type plan struct {
	root   string
	sealed func(path string) bool
	// steps each make a folder, a file or a link below the folder that they are given.
	steps  []func(dir string) error
	copied int64
}

// WorkingCopy lets a store that insists on writing be run on a folder that must stay
// as it is. The copy has links to the files that sealed accepts, which the store
// only reads or removes, and so it is small. Nothing may change dir until Close.
func WorkingCopy(dir string, sealed func(path string) bool) (*Scratch, error) {
	p := &plan{sealed: sealed}
	root, err := filepath.Abs(dir)
	if err == nil {
		p.root, err = filepath.EvalSymlinks(root)
	}
	if err == nil {
		err = p.addFolder("")
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; read it as its owner, or have the owner run: chmod -R go+rX %s", err, text.ShellQuote(dir))
	} else if err != nil {
		return nil, err
	}
	scratch, err := NewScratch(p.copied)
	if err != nil {
		return nil, err
	}
	for _, step := range p.steps {
		if err := step(scratch.Dir); err != nil {
			return nil, errors.Join(fmt.Errorf("make a working copy of %s: %w", dir, err), scratch.Close())
		}
	}
	return scratch, nil
}

func (p *plan) addFolder(folder string) error {
	entries, err := os.ReadDir(filepath.Join(p.root, folder))
	for i := 0; i < len(entries) && err == nil; i++ {
		err = p.add(filepath.Join(folder, entries[i].Name()), entries[i].Type() == fs.ModeSymlink)
	}
	return err
}

// add leaves out sockets, FIFOs and links that lead nowhere. A link within the tree
// becomes the same link within the copy, and one that leaves the tree is followed.
func (p *plan) add(path string, isLink bool) error {
	source := filepath.Join(p.root, path)
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if isLink {
		resolved, _ := filepath.EvalSymlinks(source) // Stat has just followed it.
		if alias, inside := strings.CutPrefix(resolved+"/", p.root+"/"); inside {
			p.addStep(path, func(dir, target string) error { return os.Symlink(filepath.Join(dir, alias), target) })
			return nil
		}
	}
	if info.IsDir() {
		p.addStep(path, func(_, target string) error { return os.Mkdir(target, 0o700) })
		return p.addFolder(path)
	} else if !info.Mode().IsRegular() {
		return nil
	}
	// A store would take a file that it may not read for a damaged one, and go on without it.
	if err := unix.Access(source, unix.R_OK); err != nil {
		return &fs.PathError{Op: "read", Path: source, Err: err}
	}
	clone := os.Symlink
	if !p.sealed(source) {
		clone = copyFile
		p.copied += info.Size()
	}
	p.addStep(path, func(_, target string) error { return clone(source, target) })
	return nil
}

func (p *plan) addStep(path string, create func(dir, target string) error) {
	p.steps = append(p.steps, func(dir string) error { return create(dir, filepath.Join(dir, path)) })
}

func copyFile(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
