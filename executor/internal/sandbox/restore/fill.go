package restore

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// turnName is what an entry is called in asideFolder while renew moves it out of its folder and back in.
const turnName = "turn"

// fill does the task of e, which is in its place, and the tasks below it.
func (r *repair) fill(parent int, e entry) error {
	n, t := e.node, r.work[e.node]
	todo := t.checks
	switch {
	case n.kind() == unix.S_IFDIR:
		if err := r.fillFolder(parent, e, t); err != nil {
			return err
		}
	case n.kind() == unix.S_IFREG && todo&checkContents != 0:
		written, err := n.contents.restore(parent, e.name, r.buffer)
		if err != nil {
			return failed(n, err)
		}
		todo |= checkTimes // a mapped write may have moved them and left the same bytes
		if written && n.mode&(unix.S_ISUID|unix.S_ISGID) != 0 {
			todo |= checkPermissions // writing clears these bits
		}
	}
	if todo&checkPermissions != 0 && n.kind() != unix.S_IFLNK {
		if err := n.restorePermissions(parent, e.name, r.buffer); err != nil {
			return failed(n, err)
		}
	}
	if todo&checkTimes != 0 {
		return failed(n, unix.UtimesNanoAt(parent, e.name, n.times[:], unix.AT_SYMLINK_NOFOLLOW))
	}
	return nil
}

func (r *repair) fillFolder(parent int, e entry, t *task) error {
	if t.checks&checkEntries == 0 && len(t.below) == 0 {
		return nil
	}
	// Most folders only lie on the way to one file, and a longer name gets there without opening them.
	if t.checks&checkEntries == 0 && len(t.below) == 1 && len(e.name) < unix.PathMax/2 {
		return r.fill(parent, entry{e.name + "/" + t.below[0].name, t.below[0].node})
	}
	dir, err := openFolder(parent, e.name)
	if err != nil {
		return failed(e.node, err)
	}
	defer unix.Close(dir)
	if t.checks&checkEntries != 0 {
		if err := r.arrange(dir, e.node); err != nil {
			return err
		}
	}
	for _, child := range t.below {
		if err := r.fill(dir, child); err != nil {
			return err
		}
	}
	return nil
}

// arrange gives the folder all its entries, in their order. A tmpfs lists by age, and an entry can only be made the
// newest, so every entry after the first that is missing or out of turn has to be renewed.
func (r *repair) arrange(dir int, n *node) error {
	found, err := r.list(dir)
	if err != nil {
		return failed(n, err)
	}
	present := make(map[string]bool, len(found))
	rest := n.entries
	for _, e := range found {
		present[e.name] = true
		if len(rest) > 0 && rest[0].name == e.name {
			rest = rest[1:]
		}
	}
	for _, e := range rest {
		if present[e.name] {
			err = r.renew(dir, e.name)
		} else {
			err = r.bringBack(dir, e)
		}
		if err != nil {
			return failed(e.node, err)
		}
	}
	return nil
}

func (r *repair) renew(dir int, name string) error {
	if err := unix.Renameat(dir, name, r.aside, turnName); err != nil {
		return err
	}
	return unix.Renameat(r.aside, turnName, dir, name)
}

// bringBack adds a missing entry: the same inode if it is aside or has another link, and otherwise a new one.
func (r *repair) bringBack(dir int, e entry) error {
	if err := unix.Renameat(r.aside, asideName(e.node.inode), dir, e.name); !errors.Is(err, unix.ENOENT) {
		return err
	}
	if len(e.node.places) > 1 {
		for _, place := range e.node.places {
			if err := r.link(place, dir, e.name); !errors.Is(err, unix.ENOENT) {
				return err
			}
		}
	}
	return r.create(dir, e)
}

func (r *repair) link(from entry, dir int, name string) error {
	source, err := r.find(from.node)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	return unix.Linkat(source, from.name, dir, name, 0)
}

// find opens the folder n, while it or one above it may still be aside.
func (r *repair) find(n *node) (int, error) {
	if len(n.places) == 0 {
		return openFolder(r.store, Files)
	}
	if dir, err := openFolder(r.aside, asideName(n.inode)); !errors.Is(err, unix.ENOENT) {
		return dir, err
	}
	parent, err := r.find(n.places[0].node)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	return openFolder(parent, n.places[0].name)
}

// create makes an empty file of e's type, and adds the task of completing it.
func (r *repair) create(dir int, e entry) (err error) {
	n := e.node
	switch n.kind() {
	case unix.S_IFDIR:
		err = unix.Mkdirat(dir, e.name, 0o700)
	case unix.S_IFLNK:
		err = unix.Symlinkat(n.target, dir, e.name)
	default:
		err = unix.Mknodat(dir, e.name, n.kind()|0o600, 0)
	}
	if err != nil {
		return fmt.Errorf("create it anew: %w", err)
	}
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	r.replaced = append(r.replaced, n.inode)
	delete(r.byInode, n.inode)
	delete(r.byWatch, n.watch)
	n.inode, n.watch = stat.Ino, r.watcher.add(dir, e.name)
	r.reborn[n.identity] = true
	r.byInode[n.inode], r.byWatch[n.watch] = n, n

	// The worklist reaches a file by its first hard link only, and this may be another. So a file is completed at once.
	if n.kind() != unix.S_IFDIR {
		complete := repair{Tree: r.Tree, work: worklist{n: {checks: checkAll}}}
		return complete.fill(dir, e)
	}
	r.work.add(n, checkAll)
	return nil
}
