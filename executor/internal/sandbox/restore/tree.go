// Package restore records a tree of files on a tmpfs and returns it to a
// recorded state, at a cost that follows what changed in between. Read tree.go first.
//
// Mark records a State (mark.go). An inotify watch on every file (watcher.go) tells Restore where to
// look (worklist.go), and it then takes out what is wrong (repair.go) and adds what is missing (fill.go).
//
// Nothing else may change the tree during a call. The caller needs
// CAP_DAC_OVERRIDE and CAP_FOWNER over the files, and a mounted /proc.
package restore

import (
	"errors"
	"fmt"
	"iter"

	"golang.org/x/sys/unix"
)

const (
	// Files is the folder of a store that holds the tree.
	Files = "files"
	// asideFolder lies next to Files, and holds entries on their way to their place or to deletion.
	asideFolder = "aside"
	// bufferSize suits folder listings, inotify events and comparisons alike.
	bufferSize = 64 << 10
)

// A Tree is the folder Files of a store. It lasts as long as the process, and is not safe for concurrent use.
type Tree struct {
	store, aside int
	device       uint64
	newestFirst  bool // the order in which this kernel lists a tmpfs folder
	buffer       []byte
	watcher      watcher

	// current is what the tree equalled after the last Mark or Restore.
	current *State
	byInode map[uint64]*node
	byWatch map[int32]*node
	// mappable files can change with no event, through a shared mapping.
	mappable []*identity
	// reborn files have been created anew.
	reborn map[*identity]bool
	// unsure is set when events do not tell all that changed since current.
	unsure bool
}

// Open takes charge of the folder store, which holds Files and nothing else.
// The Tree keeps working when store is no longer reachable by its path.
//
// A mount point in the tree cannot be moved, so it must be older than every entry of its folder that is not one.
func Open(store string) (*Tree, error) {
	t := &Tree{buffer: make([]byte, bufferSize), watcher: newWatcher(), current: &State{}, reborn: map[*identity]bool{}}
	if err := t.open(store); err != nil {
		return nil, fmt.Errorf("open the store %q: %w", store, err)
	}
	return t, nil
}

func (t *Tree) open(store string) (err error) {
	t.store, err = openFolder(unix.AT_FDCWD, store)
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(t.store, &stat); err != nil {
		return err
	}
	t.device = stat.Dev
	if err := unix.Mkdirat(t.store, asideFolder, 0o700); err != nil {
		return err
	}
	t.aside, err = openFolder(t.store, asideFolder)
	if err != nil {
		return err
	}
	entries, err := t.list(t.store)
	if err != nil {
		return err
	}
	if len(entries) != 2 {
		return errors.New("it must hold one folder, named " + Files)
	}
	t.newestFirst = entries[0].name == asideFolder
	return nil
}

// Unwatched returns why changes are found by comparing every file, which is slow, or nil while inotify reports them.
func (t *Tree) Unwatched() error { return t.watcher.failure }

// Unchanged reports whether the tree is sure to be as the last Mark or Restore left it.
func (t *Tree) Unchanged() bool {
	queued, err := unix.IoctlGetInt(t.watcher.fd, unix.TIOCINQ)
	return err == nil && queued == 0 && !t.unsure && len(t.mappable) == 0
}

// Restore returns the tree to s, which any earlier Mark may have made.
//
// Whatever still exists keeps its inode. The rest is created anew, and replaced lists the inode numbers that it last
// had, also where err is set. A call that failed may be repeated.
func (t *Tree) Restore(s *State) (replaced []uint64, err error) {
	work := t.changes()
	if s != t.current {
		work = work.towards(t.current, s)
		t.adopt(s)
	}
	if t.unsure {
		work = work.towards(&State{}, s) // From an empty State, everything is checked.
	}
	if len(work) == 0 {
		return nil, nil
	}
	r := repair{Tree: t, work: work}
	err = r.run()
	// The events that are queued now come from the repair itself.
	drained := t.watcher.drain(t.buffer, func(event) {})
	t.unsure = err != nil || !drained
	return r.replaced, err
}

// Reborn yields the inode of each file that Restore has created anew, and the one that it had first.
func (t *Tree) Reborn() iter.Seq2[uint64, uint64] {
	return func(yield func(inode, first uint64) bool) {
		for id := range t.reborn {
			if t.current.nodes[id] == nil {
				delete(t.reborn, id)
			} else if !yield(id.inode, id.first) {
				return
			}
		}
	}
}

// changes returns where the tree may differ from t.current, or sets t.unsure.
func (t *Tree) changes() worklist {
	var work worklist
	drained := t.watcher.drain(t.buffer, func(e event) {
		if e.mask&unix.IN_Q_OVERFLOW != 0 {
			t.unsure = true
		} else if n := t.byWatch[e.watch]; n != nil {
			work.note(n, e)
		}
	})
	t.unsure = t.unsure || !drained
	for _, id := range t.mappable {
		if n := t.current.nodes[id]; n != nil {
			work.add(n, checkContents)
		}
	}
	return work
}

func (t *Tree) adopt(s *State) {
	t.current = s
	t.byInode = make(map[uint64]*node, len(s.nodes))
	t.byWatch = make(map[int32]*node, len(s.nodes))
	for id, n := range s.nodes {
		t.byInode[id.inode] = n
		t.byWatch[id.watch] = n
	}
}
