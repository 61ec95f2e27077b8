package sandbox

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox/layout"
)

// An Owned is a private copy of a file that is another user's or group's on the host.
type Owned struct {
	Path        string
	Inode       uint64
	User, Group uint32
}

// Owned returns such copies. It leaves User and Group to FindOwners, since inside the sandbox all other users look alike.
func (b *Box) Owned() []Owned {
	var owned []Owned
	for _, it := range b.plan.Items {
		var status unix.Stat_t
		if it.Kind != layout.Host && it.Kind != layout.Frame && it.Stat.Uid|it.Stat.Gid != 0 && unix.Lstat(it.Path, &status) == nil {
			owned = append(owned, Owned{Path: it.Path, Inode: status.Ino})
		}
	}
	return owned
}

// FindOwners fills in the owners. It is called outside the sandbox.
// The caller's own IDs become root's, as they do in the sandbox.
func FindOwners(files []Owned) {
	for i, file := range files {
		var status unix.Stat_t
		_ = unix.Lstat(file.Path, &status) // one that has gone is root's
		if int(status.Uid) != os.Geteuid() {
			files[i].User = status.Uid
		}
		if int(status.Gid) != os.Getegid() {
			files[i].Group = status.Gid
		}
	}
}

// Way returns the inodes of the working folder and of those above it, as far as they are private.
func (b *Box) Way() []uint64 {
	var store, status unix.Stat_t
	_ = unix.Stat(storeHandle, &store) // every view has it
	var inodes []uint64
	for path := layout.Resolve(b.dir); ; path = filepath.Dir(path) {
		if unix.Stat(path, &status) == nil && status.Dev == store.Dev {
			inodes = append(inodes, status.Ino)
		}
		if path == "/" {
			return inodes
		}
	}
}
