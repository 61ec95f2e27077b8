package agent

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
)

// birthTime is added to the time-out for each thread or process that the server gains. A runaway fork then
// reaches their limit, and is not taken for a hang.
const birthTime = 20 * time.Millisecond

// A processLimit keeps one execution's threads and processes under contract.MaxLiving. Counting is slow, so it
// is done only when enough have started to reach the limit.
//
// The runtime sees most of them start, and holds them up until they are counted. Those of other programs
// show in the kernel's IDs, and the whole server is stopped while they are counted. They may keep the agent
// from running for a long time, and meanwhile only the sandbox's hard cap, sandbox.MaxPID, bounds them.
type processLimit struct {
	// preexisting is how many there were before the client.
	preexisting int
	// lastPID is the newest ID that the kernel had given out at the last look.
	lastPID int
	// most is the highest count that the time-out has been put off for.
	most int
	// born is how many had started at the last look, and ended how many of those are known to be gone.
	born, ended int
}

// newProcessLimit is called as the client comes.
func (s *server) newProcessLimit() processLimit {
	p := processLimit{preexisting: int(s.shared.Live.TaskCount), lastPID: beforeCopies}
	if s.template == nil || s.lastPID == nil {
		p.lastPID = s.procfs.LastPID()
	}
	return p
}

// living counts the threads and processes that the server has gained, zombies included.
func (s *server) living() int {
	return max(len(s.procfs.Descendants(s.root()))-s.processes.preexisting, 0)
}

// birthGrace returns the extra time that a late server gets for the threads and processes that it has gained since the last call.
func (s *server) birthGrace() time.Duration {
	if !s.limited() {
		return 0
	}
	gained := max(s.living()-s.processes.most, 0)
	s.processes.most += gained
	return time.Duration(gained) * birthTime
}

// tooMany reports whether the server is over the limit on threads and processes, and ends the execution if so.
func (s *server) tooMany() bool {
	if !s.limited() {
		return false
	}
	p, live := &s.processes, &s.shared.Live
	held := atomic.SwapUint32(&live.Held, 0) != 0
	last, started := s.procfs.LastPID(), int(atomic.LoadUint32(&live.Started))
	// Once the kernel's IDs have gone round, any number may have started.
	if last < p.lastPID {
		p.lastPID = last - contract.MaxLiving - 1
	}
	p.born += last - p.lastPID
	p.lastPID = last
	// Those that the runtime has seen stay below the limit, apart from a few that are on their way.
	unseen := p.born-p.ended > contract.MaxLiving && p.born > started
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
	p.ended = p.born - living
	if held {
		// Room is left for those that live, whoever started them.
		setAndWake(&live.Ended, atomic.LoadUint32(&live.Ended)+uint32(contract.MaxLiving-living))
	}
	return false
}

// stopRunaway records the stack of a thread that is held up, or else of the one that took the message. It then
// kills the other processes, which it could not catch up with once they run again.
func (s *server) stopRunaway(held bool) {
	if held {
		s.signalAll(unix.SIGCONT)
		setAndWake(&s.shared.Live.Ended, contract.Refused)
		s.await(reportTime, firstPause, s.crashRecorded)
	}
	s.signalAll(unix.SIGSTOP)
	defer s.signalAll(unix.SIGCONT)
	tasks, _ := s.listTasks()
	reader := slices.IndexFunc(tasks, func(t task) bool { return s.isReader(t) && t.TID != 0 })
	if !held && reader >= 0 {
		_ = unix.Kill(int(tasks[reader].PID), unix.SIGCONT)
		s.recordStack(tasks[reader])
	}
	kill(slices.DeleteFunc(s.procfs.Descendants(s.root()), func(t procfs.Thread) bool { return t.PID == int(s.shared.Crash.PID) }))
}
