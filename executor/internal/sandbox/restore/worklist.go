package restore

import "golang.org/x/sys/unix"

// checks say what may be wrong with a node.
type checks uint8

const (
	checkTimes checks = 1 << iota
	checkContents
	checkPermissions // the mode and the extended attributes
	checkEntries     // all entries of a folder, and their order
	checkStrangers   // only the entries named in task.strangers
	checkBelow       // a folder further down has checkEntries or checkStrangers

	checkAll = checkTimes | checkContents | checkPermissions | checkEntries
)

type task struct {
	checks checks
	// strangers are names that came or went, and that the folder should not have.
	strangers map[string]struct{}
	// below are the entries of the folder that have a task.
	below []entry
}

// A worklist has a task for each node that may have changed and for the folders above it.
type worklist map[*node]*task

func (w *worklist) add(n *node, c checks) *task {
	if *w == nil {
		*w = worklist{}
	}
	t, known := (*w)[n]
	if known && t.checks&c == c {
		return t
	}
	if !known {
		t = &task{}
		(*w)[n] = t
	}
	t.checks |= c
	if len(n.places) > 0 {
		var above checks
		if n.kind() == unix.S_IFDIR && c&(checkEntries|checkStrangers|checkBelow) != 0 {
			above = checkBelow
		}
		place := n.places[0]
		parent := w.add(place.node, above)
		if !known {
			parent.below = append(parent.below, entry{place.name, n})
		}
	}
	return t
}

// note adds what an event from the watch on n calls for.
func (w *worklist) note(n *node, e event) {
	switch {
	case e.mask&entryEvents != 0 && n.byName[string(e.name)] != nil:
		w.add(n, checkTimes|checkEntries)
	case e.mask&entryEvents != 0:
		t := w.add(n, checkTimes|checkStrangers)
		if t.strangers == nil {
			t.strangers = map[string]struct{}{}
		}
		t.strangers[string(e.name)] = struct{}{}
	case len(e.name) > 0:
		// About an entry of the folder, which has its own watch if it matters.
	default:
		// One event can be both, as when truncating clears the set-user-ID bit.
		if e.mask&unix.IN_ATTRIB != 0 {
			w.add(n, checkTimes|checkPermissions)
		}
		if e.mask&(unix.IN_MODIFY|unix.IN_CLOSE_WRITE) != 0 {
			w.add(n, checkTimes|checkContents)
		}
	}
}

// towards turns the work of returning to one State into that of reaching another.
func (w worklist) towards(from, to *State) worklist {
	var work worklist
	for id, n := range to.nodes {
		if old := from.nodes[id]; old == nil || w[old] != nil || !old.equal(n) {
			work.add(n, checkAll)
		}
	}
	return work
}
