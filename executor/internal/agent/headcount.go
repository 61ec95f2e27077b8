package agent

import (
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"statewalk/runtime/contract"
)

// birthTime is added to the time-out for each thread or process that the server gains. A runaway fork then
// reaches their limit, and is not taken for a hang.
const birthTime = 20 * time.Millisecond

// A headcount keeps one execution's threads and processes under contract.MaxLiving. Counting is slow, so it
// is done only when enough have started to reach the limit.
//
// The runtime sees most of them start, and holds them up until they are counted. Those of other programs
// show in the kernel's IDs, and the whole server is stopped while they are counted. They may keep the agent
// from running for a long time, and meanwhile only sandbox.MaxPID bounds them.
type headcount struct {
	// elders were there before the client.
	elders int
	// lastPID is the newest ID that the kernel had given out at the last look.
	lastPID int
	// most is the highest count that the time-out has been put off for.
	most int
	// born is how many had started at the last look, and ended how many of those are known to be gone.
	born, ended int
}

// newHeadcount is called as the client comes.
func (s *server) newHeadcount() headcount {
	h := headcount{elders: int(s.shared.Live.TaskCount), lastPID: beforeCopies}
	if s.template == nil || s.lastPID == nil {
		h.lastPID = s.procfs.LastPID()
	}
	return h
}

// living counts the threads and processes that the server has gained, zombies included.
func (s *server) living() int { return max(len(s.procfs.Descendants(s.root()))-s.heads.elders, 0) }

// birthGrace returns how much longer a server may take that is late, for those that it has gained since last time.
func (s *server) birthGrace() time.Duration {
	if !s.limited() {
		return 0
	}
	gained := max(s.living()-s.heads.most, 0)
	s.heads.most += gained
	return time.Duration(gained) * birthTime
}

// tooMany reports whether the server is over the limit, and ends the execution if so.
func (s *server) tooMany() bool {
	if !s.limited() {
		return false
	}
	h, live := &s.heads, &s.shared.Live
	held := atomic.SwapUint32(&live.Held, 0) != 0
	last, started := s.procfs.LastPID(), int(atomic.LoadUint32(&live.Started))
	// Once the kernel's IDs have gone round, any number may have started.
	if last < h.lastPID {
		h.lastPID = last - contract.MaxLiving - 1
	}
	h.born, h.lastPID = h.born+last-h.lastPID, last
	// Those that the runtime has seen stay below the limit, apart from a few that are on their way.
	unseen := h.born-h.ended > contract.MaxLiving && h.born > started
	if !held && !unseen {
		return false
	}
	if unseen {
		s.signalAll(unix.SIGSTOP)
		defer s.signalAll(unix.SIGCONT)
	}
	living := s.living()
	if living >= contract.MaxLiving {
		s.overLimit = CauseProcesses
		s.stopRunaway(held)
		return true
	}
	h.ended = h.born - living
	if held {
		// Room is left for those that live, whoever started them.
		s.admit(atomic.LoadUint32(&live.Ended) + uint32(contract.MaxLiving-living))
	}
	return false
}

// admit sets Live.Ended, and wakes the threads that wait for that.
func (s *server) admit(ended uint32) {
	word := &s.shared.Live.Ended
	atomic.StoreUint32(word, ended)
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32, 0, 0, 0)
}

// stopRunaway records the stack of a thread that is held up, or else of the one that took the message. It then
// kills the other processes, which it could not catch up with once they run again.
func (s *server) stopRunaway(held bool) {
	if held {
		s.signalAll(unix.SIGCONT)
		s.admit(contract.Refused)
		s.awaitRecord()
	}
	s.signalAll(unix.SIGSTOP)
	defer s.signalAll(unix.SIGCONT)
	tasks, _ := s.census()
	reader := slices.IndexFunc(tasks, func(t task) bool { return t.index == int(s.shared.Live.Reader)-1 && t.TID != 0 })
	if !held && reader >= 0 {
		_ = unix.Kill(int(tasks[reader].PID), unix.SIGCONT)
		s.recordStack(tasks[reader])
	}
	for _, t := range s.procfs.Descendants(s.root()) {
		if t.TID == t.PID && t.PID != int(s.shared.Crash.PID) {
			_ = unix.Kill(t.PID, unix.SIGKILL)
		}
	}
}

func (s *server) awaitRecord() {
	for deadline := time.Now().Add(reportTime); time.Now().Before(deadline); {
		bell := atomic.LoadUint32(&s.shared.Bell)
		if atomic.LoadUint32(&s.shared.Crash.State) == contract.CrashRecorded {
			return
		}
		awaitBell(s.shared, bell, firstPause)
	}
}

// root is the process that all of the execution's descend from.
func (s *server) root() int {
	if s.template != nil {
		return s.template.thread.PID
	}
	return os.Getpid()
}

// signalAll reaches all of the sandbox at once, so that no fork escapes it. On the host, it reaches the
// groups of the execution's topmost processes.
func (s *server) signalAll(signal unix.Signal) {
	if s.box != nil {
		_ = unix.Kill(-1, signal)
		return
	}
	for _, t := range s.procfs.Threads(s.root()) {
		for _, child := range s.procfs.Children(t) {
			if group, err := unix.Getpgid(child); err == nil && group > 1 && group != unix.Getpgrp() {
				_ = unix.Kill(-group, signal)
			}
		}
	}
}
