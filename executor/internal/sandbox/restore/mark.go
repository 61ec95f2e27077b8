package restore

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Mark records the tree as it is. Files that some process could now write
// through a shared mapping are compared by every Restore until the next Mark.
func (t *Tree) Mark() (*State, error) {
	m := marker{Tree: t, changed: t.changes(), trusted: !t.unsure, seen: map[uint64]*node{}}
	t.unsure = true // the events are spent, should the walk fail

	var stat unix.Stat_t
	if err := unix.Fstatat(t.store, Files, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return nil, fmt.Errorf("record %s: %w", Files, err)
	}
	root, err := m.record(t.store, dirent{name: Files, inode: stat.Ino}, nil)
	if err != nil {
		return nil, err
	}
	mappable, err := mappableInodes(t.device)
	if err != nil {
		return nil, fmt.Errorf("find the files that are held open: %w", err)
	}

	s := &State{root: root, nodes: make(map[*identity]*node, len(m.seen))}
	t.mappable = nil
	for inode, n := range m.seen {
		s.nodes[n.identity] = n
		if mappable[inode] && n.kind() == unix.S_IFREG {
			t.mappable = append(t.mappable, n.identity)
		}
	}
	t.adopt(s)
	t.unsure = false
	return s, nil
}

// A marker is one walk of Mark.
type marker struct {
	*Tree
	changed worklist
	trusted bool // whether changed is complete
	seen    map[uint64]*node
}

// record returns the node for e, an entry of the folder parent, open as dir.
func (m *marker) record(dir int, e dirent, parent *node) (*node, error) {
	n, linked := m.seen[e.inode]
	if !linked {
		n = &node{}
		m.seen[e.inode] = n
	}
	if parent != nil {
		n.places = append(n.places, entry{e.name, parent})
	}
	if linked {
		return n, nil
	}
	if err := m.describe(dir, e, n); err != nil {
		return nil, fmt.Errorf("record %q: %w", n.path(), err)
	}
	if n.kind() == unix.S_IFDIR {
		return n, m.recordEntries(dir, e.name, n)
	}
	return n, nil
}

func (m *marker) describe(dir int, e dirent, n *node) (err error) {
	old := m.byInode[e.inode]
	if old == nil {
		n.identity = &identity{inode: e.inode, first: e.inode, watch: m.watcher.add(dir, e.name)}
	} else {
		n.identity, n.attributes, n.contents, n.target = old.identity, old.attributes, old.contents, old.target
		if m.trusted && m.changed[old] == nil {
			return nil
		}
	}
	n.attributes, err = readAttributes(dir, e.name, m.buffer)
	if err != nil {
		return err
	}
	switch n.kind() {
	case unix.S_IFREG:
		n.contents, err = readContents(dir, e.name, n.contents, m.buffer)
	case unix.S_IFLNK:
		var length int
		length, err = unix.Readlinkat(dir, e.name, m.buffer)
		n.target = string(m.buffer[:max(length, 0)])
	}
	return err
}

func (m *marker) recordEntries(parent int, name string, n *node) error {
	dir, err := openFolder(parent, name)
	if err != nil {
		return fmt.Errorf("record %q: %w", n.path(), err)
	}
	defer unix.Close(dir)
	found, err := m.list(dir)
	if err != nil {
		return fmt.Errorf("record %q: %w", n.path(), err)
	}
	n.byName = make(map[string]*node, len(found))
	for _, e := range found {
		child, err := m.record(dir, e, n)
		if err != nil {
			return err
		}
		n.entries = append(n.entries, entry{e.name, child})
		n.byName[e.name] = child
	}
	return nil
}
