package sandbox

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox/layout"
	"statewalk/executor/internal/sandbox/restore"
)

// A Box is an entered sandbox. It lasts as long as the process, and is not safe for concurrent use.
type Box struct {
	dir      string
	tree     *restore.Tree
	capacity capacity
	// stretched is set while the private files take more than capacity.
	stretched bool
	// firstPages is what the private files took before any server ran.
	firstPages uint64
	plan       *layout.Plan
	ruleset    ruleset
}

// A State is a record of the private files.
type State = restore.State

// Enter turns the namespaces of a process started with [Attr] into the sandbox for c, which has been through
// [Config.Prepare], and changes to c.Dir. Descriptors opened earlier still lead to the host, so the server should
// inherit none. After an error the process may be half way into the sandbox, and should exit.
func Enter(c Config) (*Box, error) {
	if err := checkNamespaces(); err != nil {
		return nil, err
	}
	limitProcesses()
	if err := setUpNetwork(); err != nil {
		return nil, err
	}
	for _, path := range slices.Concat([]string{c.Dir}, c.Writable, c.Readable) {
		if _, err := os.Stat(path); errors.Is(err, os.ErrPermission) {
			return nil, fmt.Errorf("%q is out of reach, since even root has no power over other users' files in the "+
				"sandbox; run as its owner, or let others search the folders above it", path)
		}
	}
	plan, err := layout.New(layout.Request(c))
	if err != nil {
		return nil, err
	}
	b := &Box{dir: c.Dir, capacity: capacityFor(plan), plan: plan}
	if err := b.enterView(c.Sockets); err != nil {
		return nil, err
	}
	if err := os.Chdir(c.Dir); err != nil {
		return nil, fmt.Errorf("enter the working folder: %w", err)
	}
	return b, nil
}

// Notices returns what the user should know. Mark and Restore may add to the end of the list.
func (b *Box) Notices() []string {
	var notices []string
	if b.plan.InHome {
		notices = append(notices, "the working folder is a home folder, so the server finds there only what the command, "+
			"--readable and --writable name; give it a folder of its own with --dir")
	}
	if len(b.plan.ReadOnly) > 0 {
		notices = append(notices, "too large to copy or unreadable, and so read-only for the server: "+
			firstFew(b.plan.ReadOnly)+"; name with --writable what it must write to")
	}
	if err := b.tree.Unwatched(); err != nil {
		notices = append(notices, fmt.Sprintf("all private files are compared after each execution, which is slow, because "+
			"inotify cannot watch them (%v); use a smaller working folder, or have sysctl fs.inotify.max_user_watches "+
			"and fs.inotify.max_user_instances raised", err))
	}
	return notices
}

func firstFew(paths []string) string {
	const few = 3
	var quoted []string
	for _, path := range paths[:min(len(paths), few)] {
		quoted = append(quoted, strconv.Quote(path))
	}
	if len(paths) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(paths)-few)
	}
	return strings.Join(quoted, ", ")
}

// Mark records the private files. No server process may be running, though one may be stopped. A file that such a
// process has mapped shared, or open for both reading and writing, is compared by every Restore until the next Mark.
func (b *Box) Mark() (*State, error) {
	s, err := b.tree.Mark()
	if err != nil {
		return nil, fmt.Errorf("record the server's private files: %w", err)
	}
	return s, nil
}

// Restore returns the private files to s, which any earlier Mark may have made.
// No server process may be running, though one may be stopped.
//
// Changed files are rewritten in place and renamed ones are moved back. Deleted ones are created anew, and replaced
// lists the inode numbers that they last had: a process that holds one of those no longer sees the file.
func (b *Box) Restore(s *State) (replaced []uint64, err error) {
	replaced, err = b.tree.Restore(s)
	if errors.Is(err, unix.ENOSPC) {
		// The space may be held by a deleted file that a stopped process has open.
		b.stretched = true
		err = b.capacity.stretch()
		if err == nil {
			var more []uint64
			more, err = b.tree.Restore(s)
			replaced = slices.Concat(replaced, more)
		}
	}
	if err == nil && b.stretched {
		b.stretched, err = b.capacity.shrink()
	}
	if err == nil && len(replaced) > 0 {
		err = os.Chdir(b.dir) // it may be among them
	}
	if err != nil {
		return replaced, fmt.Errorf("restore the server's private files: %w", err)
	}
	return replaced, nil
}

// Reborn yields the inode of each file that Restore has created anew, and the one that it had first.
func (b *Box) Reborn() iter.Seq2[uint64, uint64] { return b.tree.Reborn() }

// Unchanged reports whether the private files are sure to be as the last Mark or Restore left them.
func (b *Box) Unchanged() bool { return b.tree.Unchanged() }
