package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox/layout"
)

// What a server may add to its private files. They are memory, and a runaway
// execution must neither exhaust that nor take long to undo.
const (
	spareBytes   = 128 << 20
	spareEntries = 20_000
)

const (
	storeFlags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOATIME
	// storeHandle is a mount of the store that every view has and no server can move.
	storeHandle = "/dev/shm"
)

// capacity is the size of the tmpfs that stores the private files.
type capacity struct{ pages, entries uint64 }

func capacityFor(plan *layout.Plan) capacity {
	page := uint64(os.Getpagesize())
	c := capacity{spareBytes / page, spareEntries + uint64(len(plan.Items))}
	for _, it := range plan.Items {
		if it.Kind == layout.File || it.Kind == layout.Link {
			c.pages += (uint64(it.Stat.Size) + page - 1) / page
		}
	}
	return c
}

func (c capacity) options() string {
	return fmt.Sprintf("nr_blocks=%d,nr_inodes=%d", c.pages, c.entries)
}

// stretch makes room for any State besides what the store holds now.
func (c capacity) stretch() error {
	used, err := usage()
	if err != nil {
		return err
	}
	return resize(capacity{used.pages + c.pages, used.entries + c.entries})
}

// shrink brings the store as close to c as its files allow, and reports whether it is still larger.
func (c capacity) shrink() (stretched bool, err error) {
	used, err := usage()
	if err != nil {
		return true, err
	}
	least := capacity{max(c.pages, used.pages), max(c.entries, used.entries)}
	return least != c, resize(least)
}

func usage() (capacity, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(storeHandle, &fs); err != nil {
		return capacity{}, fmt.Errorf("measure their tmpfs: %w", err)
	}
	return capacity{fs.Blocks - fs.Bfree, fs.Files - fs.Ffree}, nil
}

func resize(c capacity) error {
	if err := mountFromOtherThread("", storeHandle, "", unix.MS_REMOUNT|storeFlags, c.options()); err != nil {
		return fmt.Errorf("resize their tmpfs: %w", err)
	}
	return nil
}

// MakeRoom lets a server add this many more bytes to the private files. It is for a caller that keeps
// a limit of its own, by watching Added.
func (b *Box) MakeRoom(size int64) error {
	b.capacity.pages += uint64(size) / uint64(os.Getpagesize())
	used, err := usage()
	if err != nil {
		return err
	}
	b.firstPages = used.pages
	return resize(b.capacity)
}

// Added returns by how many bytes the private files have grown since MakeRoom, the deleted ones that are still
// open included.
func (b *Box) Added() int64 {
	used, _ := usage() // MakeRoom has shown that it works.
	return max(int64(used.pages)-int64(b.firstPages), 0) * int64(os.Getpagesize())
}

// HelperFolder is the one place that the sandbox never restores. It is for the files of helpers.
const HelperFolder = "/run/helpers"

// MountHelperFolder gives HelperFolder a tmpfs of its own. It must come before the first Mark.
func MountHelperFolder() error {
	err := os.MkdirAll(HelperFolder, 0o755)
	if err == nil {
		err = mountFromOtherThread("tmpfs", HelperFolder, "tmpfs", storeFlags, "size=1g,mode=1777")
	}
	if err != nil {
		return fmt.Errorf("mount %s: %w", HelperFolder, err)
	}
	return nil
}
