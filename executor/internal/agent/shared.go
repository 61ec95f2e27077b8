package agent

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

const sharedName = "statewalk"

// mapShared creates the memory that the runtime maps, and returns its descriptor too.
func mapShared() (*contract.Shared, int, error) {
	const size = int(unsafe.Sizeof(contract.Shared{}))
	fd, err := unix.MemfdCreate(sharedName, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err == nil {
		err = unix.Ftruncate(fd, int64(size))
	}
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW)
	}
	var memory []byte
	if err == nil {
		memory, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, -1, fmt.Errorf("creating the memory shared with the server: %w", err)
	}
	return (*contract.Shared)(unsafe.Pointer(&memory[0])), fd, nil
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
