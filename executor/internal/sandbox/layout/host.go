package layout

import (
	"debug/elf"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxFolderPath leaves room in PATH_MAX for a name, and for the prefix under which the view is put together.
const maxFolderPath = unix.PathMax - 2*unix.NAME_MAX

var (
	errTooMany = errors.New("too many entries")
	errSpecial = errors.New("it is a socket or a device")
)

// inspect returns the item that shows the host's file at path without copying
// it. It refuses a socket or device, which would lead out of the sandbox.
func inspect(path string) (*Item, error) {
	it := &Item{Path: path}
	err := unix.Lstat(path, &it.Stat)
	if err != nil {
		return nil, err
	}
	switch it.Stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR, unix.S_IFREG:
		it.Kind = Host
	case unix.S_IFIFO:
		it.Kind = Pipe
	case unix.S_IFLNK:
		it.Kind = Link
		it.Target, err = os.Readlink(path)
	default:
		return nil, errSpecial
	}
	return it, err
}

// readNames returns the names in a folder, sorted. If there are more than
// limit it returns those that it read, and errTooMany.
func readNames(path string, limit int) ([]string, error) {
	if len(path) > maxFolderPath {
		return nil, unix.ENAMETOOLONG
	}
	// The dot also asks for the right to search the folder.
	f, err := os.OpenFile(path+"/.", os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var fs unix.Statfs_t
	if err := unix.Fstatfs(int(f.Fd()), &fs); err != nil {
		return nil, err
	}
	if fs.Type == unix.PROC_SUPER_MAGIC || fs.Type == unix.SYSFS_MAGIC {
		return nil, errors.ErrUnsupported
	}
	names, err := f.Readdirnames(max(limit, 0) + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.Sort(names)
	if len(names) > limit {
		return names, errTooMany
	}
	return names, nil
}

// unplanned returns items for those of a folder's names that are visible and
// have none yet. A name that leads nowhere, like a dead mount's, is left out.
func (p *planner) unplanned(folder string, names []string) []*Item {
	var items []*Item
	for _, name := range names {
		path := filepath.Join(folder, name)
		if p.items[path] != nil || p.hidden(path) {
			continue
		}
		if it, err := inspect(path); err == nil {
			items = append(items, it)
		}
	}
	return items
}

func readable(path string) bool { return unix.Access(path, unix.R_OK) == nil }

// isProgram reports whether a file is in ELF format. It opens only those whose mode or name suggests that.
func isProgram(it *Item) bool {
	if it.Stat.Mode&0o111 == 0 && !strings.Contains(filepath.Base(it.Path), ".so") && (filepath.Ext(it.Path) != ".o" || it.Stat.Size <= smallFile) {
		return false
	}
	return string(readStart(it.Path, len(elf.ELFMAG))) == elf.ELFMAG
}

// readStart returns up to n bytes of a file, and none if it cannot be read.
func readStart(path string, n int) []byte {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	data := make([]byte, n)
	n, _ = io.ReadFull(f, data)
	return data[:n]
}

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
func glance(path string) (mode uint16, device uint64, err error) {
	const flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_STATX_DONT_SYNC
	var status unix.Statx_t
	err = unix.Statx(unix.AT_FDCWD, path, flags, unix.STATX_MODE, &status)
	return status.Mode, unix.Mkdev(status.Dev_major, status.Dev_minor), err
}

func devicesOf(paths ...string) []uint64 {
	var devices []uint64
	for _, path := range paths {
		if _, device, err := glance(path); err == nil && !slices.Contains(devices, device) {
			devices = append(devices, device)
		}
	}
	return devices
}
