package agent

import (
	"cmp"
	"math"
	"slices"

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
		s.template.lostFile = s.template.lostFile || anyHeld(replaced, s.template.held)
		s.noteAliases()
	}
	return replaced, err
}

func anyHeld(inodes []uint64, held map[uint64]bool) bool {
	return slices.ContainsFunc(inodes, func(inode uint64) bool { return held[inode] })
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

// describeCopies tells the runtime the way to the working folder, and returns the copies whose owners it needs.
// A server that starts as an ordinary user owns them all.
func (s *server) describeCopies() []sandbox.Owned {
	if s.box == nil {
		return nil
	}
	copy(s.shared.Copies.Way[:], s.box.Way())
	if s.config.UID != 0 {
		return nil
	}
	return s.box.Owned()
}

func (s *server) noteOwners(files []sandbox.Owned) {
	copies := &s.shared.Copies
	files = files[:min(len(files), len(copies.Owners))]
	slices.SortFunc(files, func(a, b sandbox.Owned) int { return cmp.Compare(a.Inode, b.Inode) })
	for i, file := range files {
		copies.Owners[i] = contract.Owner{Inode: file.Inode, User: file.User, Group: file.Group}
	}
	copies.OwnerCount = uint64(len(files))
}
