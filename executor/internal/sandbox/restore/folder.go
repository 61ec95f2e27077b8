package restore

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// A dirent is an entry as a folder has it now.
type dirent struct {
	name   string
	inode  uint64
	folder bool
}

func openFolder(parent int, name string) (int, error) {
	return unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

// pathAt names an entry for the system calls that take no folder descriptor.
func pathAt(dir int, name string) string {
	return "/proc/self/fd/" + strconv.Itoa(dir) + "/" + name
}

// list returns the entries of a freshly opened folder, oldest first.
func (t *Tree) list(dir int) ([]dirent, error) {
	// The offsets of struct linux_dirent64, which starts with the inode.
	const lengthAt, typeAt, nameAt = 16, 18, 19
	var found []dirent
	for {
		n, err := unix.Getdents(dir, t.buffer)
		if err != nil {
			return nil, err
		}
		if n == 0 {
			break
		}
		for rest := t.buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			name := string(rest[nameAt : nameAt+bytes.IndexByte(rest[nameAt:], 0)])
			if name != "." && name != ".." {
				found = append(found, dirent{name, binary.NativeEndian.Uint64(rest), rest[typeAt] == unix.DT_DIR})
			}
		}
	}
	if t.newestFirst {
		slices.Reverse(found)
	}
	return found, nil
}
