package restore

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// A repair is one Restore that has work to do. It takes two passes: clearing leaves no entry where the State has none
// or another, and filling adds what is missing. So filling can trust every name that it opens.
type repair struct {
	*Tree
	work     worklist
	replaced []uint64
	// queue holds the folders that were set aside and are yet to be cleared.
	queue []uint64
	// spare holds the other files that were set aside.
	spare []uint64
}

func (r *repair) run() error {
	root := entry{Files, r.current.root}
	if r.unsure {
		if err := r.evictAll(r.store, asideFolder); err != nil {
			return fmt.Errorf("clear what an earlier restoration left: %w", err)
		}
	}
	if err := r.clear(r.store, root); err != nil {
		return err
	}
	if err := r.clearQueue(); err != nil {
		return err
	}
	if err := r.fill(r.store, root); err != nil {
		return err
	}
	// Those still aside were surplus hard links.
	for _, inode := range r.spare {
		if err := unix.Unlinkat(r.aside, asideName(inode), 0); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("remove a hard link: %w", err)
		}
	}
	return nil
}

func asideName(inode uint64) string { return strconv.FormatUint(inode, 10) }

// failed names the node that err is about, if there is an error.
func failed(n *node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("restore %q: %w", n.path(), err)
}

// clear takes the wrong entries out of the folder e and those below it.
func (r *repair) clear(parent int, e entry) error {
	t := r.work[e.node]
	if t == nil || e.node.kind() != unix.S_IFDIR || t.checks&(checkEntries|checkStrangers|checkBelow) == 0 {
		return nil
	}
	dir, err := openFolder(parent, e.name)
	if errors.Is(err, unix.ENOENT) {
		return nil // deleted, or moved and then cleared through the queue
	}
	if err != nil {
		return failed(e.node, err)
	}
	defer unix.Close(dir)

	suspects, err := r.suspects(dir, t)
	if err != nil {
		return failed(e.node, err)
	}
	for _, found := range suspects {
		if want := e.node.byName[found.name]; want == nil || want.inode != found.inode {
			if err := r.evict(dir, found); err != nil {
				return failed(e.node, fmt.Errorf("remove %q: %w", found.name, err))
			}
		}
	}
	for _, child := range t.below {
		if err := r.clear(dir, child); err != nil {
			return err
		}
	}
	return nil
}

// suspects returns the entries of dir that may not belong there.
func (r *repair) suspects(dir int, t *task) ([]dirent, error) {
	if t.checks&checkEntries != 0 {
		return r.list(dir)
	}
	var found []dirent
	for name := range t.strangers {
		var stat unix.Stat_t
		switch err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); {
		case err == nil:
			found = append(found, dirent{name, stat.Ino, stat.Mode&unix.S_IFMT == unix.S_IFDIR})
		case !errors.Is(err, unix.ENOENT):
			return nil, err
		}
	}
	return found, nil
}

// evict deletes e, or sets it aside if the State needs it or may need something in it.
func (r *repair) evict(dir int, e dirent) error {
	if r.byInode[e.inode] == nil {
		if !e.folder {
			return unix.Unlinkat(dir, e.name, 0)
		}
		if unix.Unlinkat(dir, e.name, unix.AT_REMOVEDIR) == nil {
			return nil
		}
	}
	err := unix.Renameat2(dir, e.name, r.aside, asideName(e.inode), unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EEXIST) {
		return unix.Unlinkat(dir, e.name, 0) // another link to it is aside already
	}
	if err == nil {
		r.noteAside(e)
	}
	return err
}

func (r *repair) noteAside(e dirent) {
	if e.folder {
		r.queue = append(r.queue, e.inode)
	} else {
		r.spare = append(r.spare, e.inode)
	}
}

// clearQueue clears the folders that were set aside and deletes the unknown
// ones. Their subfolders join the queue, so depth costs no stack and no descriptors.
func (r *repair) clearQueue() error {
	for len(r.queue) > 0 {
		inode := r.queue[0]
		r.queue = r.queue[1:]
		if n := r.byInode[inode]; n != nil {
			if err := r.clear(r.aside, entry{asideName(inode), n}); err != nil {
				return err
			}
		} else if err := r.dissolve(asideName(inode)); err != nil {
			return fmt.Errorf("remove a new folder: %w", err)
		}
	}
	return nil
}

// dissolve deletes a folder that is aside, and keeps what the State needs of its entries.
func (r *repair) dissolve(name string) error {
	if err := r.evictAll(r.aside, name); err != nil {
		return err
	}
	return unix.Unlinkat(r.aside, name, unix.AT_REMOVEDIR)
}

// evictAll evicts each entry of a folder. In asideFolder itself, it takes over those that a failed repair set aside.
func (r *repair) evictAll(parent int, name string) error {
	dir, err := openFolder(parent, name)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	found, err := r.list(dir)
	if err != nil {
		return err
	}
	for _, e := range found {
		if name == asideFolder && e.name == asideName(e.inode) {
			r.noteAside(e)
		} else if err := r.evict(dir, e); err != nil {
			return err
		}
	}
	return nil
}
