package agent

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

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

// noteMisses tells the executor which paths the server did not get, where a person would want to know: as it
// starts, and in an execution that asks for advice. s is nil if the agent has not come as far as a server.
func (s *server) noteMisses(req *request, resp *response) {
	if s == nil || s.box == nil {
		return
	}
	failure := resp.StartError
	if failure != nil {
		resp.Misses = s.box.Mentioned(string(failure.Output))
	}
	misses := &s.shared.Misses
	count := misses.Count
	misses.Count = 0
	if failure == nil && req.Survey == nil && (req.Order == nil || !req.Order.Advise) {
		return
	}
	for i := count - min(count, contract.MaxMisses); i < count; i++ {
		noted := &misses.Items[i%contract.MaxMisses]
		path := unix.ByteSliceToString(noted.Path[:])
		if !filepath.IsAbs(path) {
			continue
		}
		switch miss, missed := s.box.Missed(path, noted.Writes != 0); {
		case noted.User != 0:
			// A server often tries what it may read, and seldom does well without a file that it would write.
			if failure != nil || miss.Writes {
				resp.Refusal = fmt.Sprintf("as user %d the server was refused %q, as it would be outside the sandbox; "+
					"if it needs that, let it in with chmod or chown", noted.User, path)
			}
		case unix.Errno(noted.Error) == unix.EROFS:
			if failure != nil {
				resp.Misses = append(resp.Misses, sandbox.Miss{Path: miss.Path, Writes: true, ReadOnly: true})
			}
		case missed:
			resp.Misses = append(resp.Misses, miss)
		}
	}
}

// advise turns a response's misses into advice. Only outside the sandbox can it be seen which of them the host has.
func (a *Agent) advise(resp *response) {
	if len(resp.Misses) == 0 && resp.Refusal == "" {
		return
	}
	advice := a.sandbox.Advise(resp.Misses)
	if resp.Refusal != "" {
		advice = append(advice, resp.Refusal)
	}
	switch {
	case resp.StartError != nil:
		resp.StartError.Advice = strings.Join(append(advice, resp.StartError.Advice), "\n  or: ")
	case resp.Survey != nil:
		resp.Survey.Notices = append(resp.Survey.Notices, advice...)
	case resp.Result != nil:
		resp.Result.Advice = advice
	}
}
