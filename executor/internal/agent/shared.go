package agent

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"strconv"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

const sharedName = "statewalk"

// mapShared creates the memory that the runtime maps.
func (s *server) mapShared() error {
	const size = int(unsafe.Sizeof(contract.Shared{}))
	fd, err := unix.MemfdCreate(sharedName, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return err
	}
	var status unix.Stat_t
	sizing := unix.Ftruncate(fd, int64(size))
	_, sealing := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW)
	memory, mapping := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	s.shared = (*contract.Shared)(unsafe.Pointer(unsafe.SliceData(memory)))
	s.sharedFD = fd
	err = cmp.Or(sizing, sealing, mapping, unix.Fstat(fd, &status))
	s.sharedFile = procfs.File{Device: status.Dev, Inode: status.Ino}
	return err
}

const futexWait, futexWake = 0, 1

// awaitBell sleeps until the bell no longer has the value seen, and reports whether it rang.
func awaitBell(shared *contract.Shared, seen uint32, limit time.Duration) bool {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&shared.Bell)), futexWait, uintptr(seen),
		uintptr(unsafe.Pointer(&timeout)), 0, 0)
	return atomic.LoadUint32(&shared.Bell) != seen
}

// pause gives the server a little time, unless it rings first.
func (s *server) pause() { awaitBell(s.shared, atomic.LoadUint32(&s.shared.Bell), longestPause) }

// await reports whether done became true within the limit. It looks whenever the bell rings, and at least once in each interval.
func (s *server) await(limit, interval time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); ; {
		bell := atomic.LoadUint32(&s.shared.Bell)
		if done() {
			return true
		}
		left := time.Until(deadline)
		if left <= 0 {
			return false
		}
		awaitBell(s.shared, bell, min(left, interval))
	}
}

// setAndWake sets a futex, and wakes all that wait on it.
func setAndWake(word *uint32, value uint32) {
	atomic.StoreUint32(word, value)
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32, 0, 0, 0)
}

// appendCoverage appends the edges that ran.
func appendCoverage(coverage schemas.Coverage, counts []uint8) schemas.Coverage {
	for at := 0; at < len(counts); at += 8 {
		word := binary.LittleEndian.Uint64(counts[at:])
		for edge := uint32(at); word != 0; edge, word = edge+1, word>>8 {
			if count := uint8(word); count != 0 {
				coverage = append(coverage, schemas.NewHit(edge, count))
			}
		}
	}
	return coverage
}

// flag is a bool as the contract has it.
func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// offerDescriptors hands the runtime's descriptors to a server whose launcher has closed them, as
// systemd-socket-activate and Python's subprocess do. Programs that start from now on know where to ask.
func (s *server) offerDescriptors() error {
	// Without a name, the kernel picks an abstract one of five hexadecimal digits.
	listener, bound, err := listen(unix.AF_UNIX, &unix.SockaddrUnix{}, unix.SOMAXCONN)
	if err != nil {
		return err
	}
	name, err := strconv.ParseUint(bound.Name[1:], 16, 32)
	if err != nil {
		return err
	}
	go handOver(listener, unix.UnixRights(s.sharedFD, s.output.write), s.box != nil)
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	// A lower hard limit leaves a number that the runtime ignores.
	limit.Cur = min(contract.HandoverMark+name, limit.Max)
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// handOver serves for as long as the agent runs. Without a private network, other users can connect too.
func handOver(listener int, rights []byte, private bool) {
	for {
		fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			// Those who ask are then refused, and don't wait.
			unix.Close(listener)
			return
		}
		peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		if private || err == nil && int(peer.Uid) == os.Geteuid() {
			_ = unix.Sendmsg(fd, []byte{0}, rights, nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
		}
		unix.Close(fd)
	}
}
