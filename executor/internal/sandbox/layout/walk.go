package layout

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// walk visits what is below the roots, breadth first, until it has seen so many entries. No one folder takes
// more than half of what is left. visit says whether to enter a folder.
func walk(roots []string, looks int, visit func(path string, kind fs.FileMode) bool) {
	for queue := slices.Clone(roots); len(queue) > 0 && looks > 0; queue = queue[1:] {
		folder, err := os.OpenFile(queue[0], os.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			continue
		}
		entries, _ := folder.ReadDir(looks/2 + 1) // as many as can be had
		folder.Close()
		looks -= len(entries) + 1
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		for _, entry := range entries {
			if path := filepath.Join(queue[0], entry.Name()); visit(path, entry.Type()) && entry.IsDir() {
				queue = append(queue, path)
			}
		}
	}
}

// glance is an lstat that neither mounts a file system nor waits for a remote one.
func glance(path string) (status unix.Statx_t, err error) {
	const flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_STATX_DONT_SYNC
	err = unix.Statx(unix.AT_FDCWD, path, flags, unix.STATX_MODE, &status)
	return status, err
}

func deviceOf(status unix.Statx_t) uint64 { return unix.Mkdev(status.Dev_major, status.Dev_minor) }

func devicesOf(paths ...string) []uint64 {
	var devices []uint64
	for _, path := range paths {
		if status, err := glance(path); err == nil && !slices.Contains(devices, deviceOf(status)) {
			devices = append(devices, deviceOf(status))
		}
	}
	return devices
}
