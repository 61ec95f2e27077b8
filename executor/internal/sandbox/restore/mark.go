package restore

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
)

// Mark records the tree as it is. Files that some process could now write
// through a shared mapping are compared by every Restore until the next Mark.
func (t *Tree) Mark() (*State, error) {
	m := marker{Tree: t, changed: t.changes(), trusted: !t.unsure, seen: map[uint64]*node{}}
	// The worklist has the folders above only one of a file's names.
	m.skips = m.trusted
	for n := range m.changed {
		m.skips = m.skips && len(n.places) <= 1
	}
	t.unsure = true // changes has used up the events, so they are lost if the walk fails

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
	skips   bool // whether a folder that is not in changed need not be opened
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

// describe fills in n, from the last State if no event was about the file, and else from the file itself.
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
	dir, found := -1, []dirent(nil)
	if old := m.byInode[n.inode]; m.skips && old != nil && m.changed[old] == nil {
		for _, e := range old.entries {
			found = append(found, dirent{name: e.name, inode: e.node.inode})
		}
	} else {
		var err error
		dir, err = openFolder(parent, name)
		if err == nil {
			defer unix.Close(dir)
			found, err = m.list(dir)
		}
		if err != nil {
			return fmt.Errorf("record %q: %w", n.path(), err)
		}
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

// mappableInodes returns the files of a device that some process has mapped shared, or has open for both reading and
// writing, which lets its children map them. A write through such a mapping raises no event, and neither does the
// child's exit, since the file stays open.
func mappableInodes(device uint64) (map[uint64]bool, error) {
	processes, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	inodes := map[uint64]bool{}
	for _, p := range processes {
		pid, err := strconv.Atoi(p.Name())
		if err != nil {
			continue
		}
		for _, m := range procfs.Maps(procfs.Thread{PID: pid, TID: pid}) {
			if m.Shared() && m.Device == device {
				inodes[m.Inode] = true
			}
		}
		addOpen(inodes, "/proc/"+p.Name()+"/fd/", device)
	}
	return inodes, nil
}

func addOpen(inodes map[uint64]bool, fdFolder string, device uint64) {
	// The mode of a descriptor's link tells how it was opened.
	const readWrite = unix.S_IRUSR | unix.S_IWUSR
	descriptors, _ := os.ReadDir(fdFolder) // a process that is gone holds nothing
	for _, d := range descriptors {
		var link, file unix.Stat_t
		if unix.Lstat(fdFolder+d.Name(), &link) == nil && link.Mode&readWrite == readWrite &&
			unix.Stat(fdFolder+d.Name(), &file) == nil && file.Dev == device {
			inodes[file.Ino] = true
		}
	}
}
