package restore

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// A repair is one Restore that has work to do. It takes two passes: clearing
// leaves no entry where the State has none or another, and filling adds what is
// missing. So filling can trust every name that it opens.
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
		if err := r.resume(); err != nil {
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
