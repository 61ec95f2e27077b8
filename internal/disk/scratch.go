package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// scratchMargin is for what a store writes as it runs.
	scratchMargin = Reserve + 8<<20
	// memoryFolder is on no disk, and so has room when those are full.
	memoryFolder = "/dev/shm"
)

// A Scratch is a private folder for one command. If that is killed, the user's next one removes it.
type Scratch struct {
	// Dir is absolute. It lies within the locked folder, and is not that folder, so that a store in it can take its own lock.
	Dir  string
	lock *os.File
}

// NewScratch makes one with room for size bytes and some more: in the temporary folder, or failing that in memory.
func NewScratch(size int64) (*Scratch, error) {
	needed := Size(size) + scratchMargin
	var causes []string
	for _, parent := range []string{os.TempDir(), memoryFolder} {
		scratch, err := newScratchIn(parent, needed)
		if err == nil {
			return scratch, nil
		}
		causes = append(causes, err.Error())
	}
	return nil, fmt.Errorf("no place for temporary files (%s); set TMPDIR to a folder with %v free", strings.Join(causes, "; "), needed)
}

func newScratchIn(parent string, size Size) (*Scratch, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	prefix := fmt.Sprintf("statewalk-scratch-%d-", os.Geteuid())
	entries, _ := os.ReadDir(parent) // What cannot be listed is only not tidied.
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			if abandoned := lockScratch(filepath.Join(parent, entry.Name())); abandoned != nil {
				_ = abandoned.Close()
			}
		}
	}
	if free, err := Free(parent); err != nil {
		return nil, err
	} else if Size(free) < size {
		return nil, fmt.Errorf("%s has only %v left", parent, Size(free))
	}
	// Another command may take a new folder for abandoned before it is locked.
	const attempts = 5
	for range attempts {
		dir, err := os.MkdirTemp(parent, prefix)
		if err != nil {
			return nil, err
		}
		scratch := lockScratch(dir)
		if scratch == nil {
			_ = os.Remove(dir)
			continue
		}
		if err := os.Mkdir(scratch.Dir, 0o700); err != nil {
			return nil, errors.Join(err, scratch.Close())
		}
		return scratch, nil
	}
	return nil, fmt.Errorf("%s has no flock", parent)
}

// lockScratch returns nil if the folder is in use, gone or another user's.
func lockScratch(dir string) *Scratch {
	lock, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	var stat unix.Stat_t
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil || unix.Lstat(dir, &stat) != nil || int(stat.Uid) != os.Geteuid() {
		lock.Close()
		return nil
	}
	return &Scratch{filepath.Join(dir, "files"), lock}
}

// Close removes the folder.
func (s *Scratch) Close() error { return errors.Join(os.RemoveAll(s.lock.Name()), s.lock.Close()) }
