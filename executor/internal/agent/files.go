package agent

import (
	"math"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox"
	"statewalk/runtime/contract"
)

// noteNewestFile lets the runtime tell the files that the server makes from here on. tmpfs counts its inodes up.
func (s *server) noteNewestFile() {
	if s.box == nil {
		return
	}
	s.shared.Live.LastInode = math.MaxUint64
	fd, err := unix.Open("/tmp", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var status unix.Stat_t
	if unix.Fstat(fd, &status) == nil {
		s.shared.Settings.PrivateDevice, s.shared.Live.LastInode = status.Dev, status.Ino
	}
}

// restore returns the private files to a state that the template has seen, or one of its copies.
func (s *server) restore(files *sandbox.State) (replaced []uint64, err error) {
	replaced, err = s.box.Restore(files)
	if len(replaced) > 0 {
		s.template.note(replaced)
		s.noteAliases()
	}
	return replaced, err
}

// noteAliases lets the runtime know a file again that has been created anew.
func (s *server) noteAliases() {
	if s.box == nil {
		return
	}
	aliases, count := &s.shared.Aliases, 0
	for inode, first := range s.box.Reborn() {
		if count == len(aliases.Items) {
			break
		}
		aliases.Items[count] = contract.Alias{Inode: inode, First: first}
		count++
	}
	aliases.Count = uint64(count)
}
