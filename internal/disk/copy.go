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

// A node is a folder, a file or a link, by its path within the tree.
type node struct {
	path string
	kind nodeKind
	// alias is the path within the tree that a link leads to.
	alias string
}

type nodeKind int

const (
	folderNode nodeKind = iota
	copiedNode
	linkedNode
	aliasNode
)

// A tree is what a working copy is made of, each folder before its contents.
type tree struct {
	root   string
	sealed func(path string) bool
	nodes  []node
	copied int64
}

// WorkingCopy lets a store that insists on writing be run on a folder that must stay
// as it is. The copy has links to the files that sealed accepts, which the store
// only reads or removes, and so it is small. Nothing may change dir until Close.
func WorkingCopy(dir string, sealed func(path string) bool) (*Scratch, error) {
	t := &tree{sealed: sealed}
	root, err := filepath.Abs(dir)
	if err == nil {
		t.root, err = filepath.EvalSymlinks(root)
	}
	if err == nil {
		err = t.addFolder("")
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; read it as its owner, or have the owner run: chmod -R go+rX %s", err, text.ShellQuote(dir))
	} else if err != nil {
		return nil, err
	}
	scratch, err := NewScratch(t.copied)
	if err != nil {
		return nil, err
	}
	for _, n := range t.nodes {
		if err := t.make(n, scratch.Dir); err != nil {
			return nil, errors.Join(fmt.Errorf("make a working copy of %s: %w", dir, err), scratch.Close())
		}
	}
	return scratch, nil
}

func (t *tree) addFolder(folder string) error {
	entries, err := os.ReadDir(filepath.Join(t.root, folder))
	for i := 0; i < len(entries) && err == nil; i++ {
		err = t.add(filepath.Join(folder, entries[i].Name()), entries[i].Type() == fs.ModeSymlink)
	}
	return err
}

// add leaves out sockets, FIFOs and links that lead nowhere. It follows a link that leaves the tree.
func (t *tree) add(path string, isLink bool) error {
	source := filepath.Join(t.root, path)
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if isLink {
		target, _ := filepath.EvalSymlinks(source) // Stat has just followed it.
		if alias, inside := strings.CutPrefix(target+"/", t.root+"/"); inside {
			t.nodes = append(t.nodes, node{path, aliasNode, alias})
			return nil
		}
	}
	if info.IsDir() {
		t.nodes = append(t.nodes, node{path: path, kind: folderNode})
		return t.addFolder(path)
	} else if !info.Mode().IsRegular() {
		return nil
	}
	// A store would take a file that it may not read for a damaged one, and go on without it.
	if err := unix.Access(source, unix.R_OK); err != nil {
		return &fs.PathError{Op: "read", Path: source, Err: err}
	}
	kind := linkedNode
	if !t.sealed(source) {
		kind, t.copied = copiedNode, t.copied+info.Size()
	}
	t.nodes = append(t.nodes, node{path: path, kind: kind})
	return nil
}

func (t *tree) make(n node, dir string) error {
	source, target := filepath.Join(t.root, n.path), filepath.Join(dir, n.path)
	switch n.kind {
	case folderNode:
		return os.Mkdir(target, 0o700)
	case linkedNode:
		return os.Symlink(source, target)
	case aliasNode:
		return os.Symlink(filepath.Join(dir, n.alias), target)
	}
	return copyFile(source, target)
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
