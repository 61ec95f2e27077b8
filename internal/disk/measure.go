// Package disk measures the space that a campaign takes, and says what to do as that nears its budget (budget.go; read
// it first). It also has temporary folders that outlast no command (scratch.go), and working copies in them (copy.go).
package disk

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Free is how many more bytes an ordinary user may put on the disk of dir.
func Free(dir string) (int64, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return 0, fmt.Errorf("measure the free space in %s: %w", dir, err)
	}
	return int64(disk.Bavail) * disk.Bsize, nil
}

// Used is the space that dir takes on its disk, without the folders in except. Files may come and go meanwhile.
func Used(dir string, except ...string) (bytes int64) {
	const blockSize = 512
	// The slash follows dir if it is a link.
	_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if entry.IsDir() && slices.Contains(except, path) {
			return filepath.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * blockSize
		}
		return nil
	})
	return bytes
}
