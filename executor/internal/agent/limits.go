package agent

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
)

const (
	// growthTime is added to the time-out for each MiB that a process grows. A runaway
	// allocation then reaches the limit on memory, and is not taken for a hang.
	growthTime = 20 * time.Millisecond
	// memfdPause is the time between two searches for memfds, which look at every descriptor.
	memfdPause = 10 * time.Millisecond
)

// A memoryLimit follows the memory of the processes that are at work on one message.
type memoryLimit struct {
	readings map[int]*reading
	// grace is the time that their growth adds to the time-out.
	grace time.Duration
}

// A reading is what is known of one process.
type reading struct {
	// first is its first estimate, and excess how far the last one that was checked lay above its memory.
	first, excess int64
	// memfds is the size of those that it had open when they were last searched for.
	memfds   int64
	searched time.Time
}

// exceeded reports whether one of the running tasks is over the limit, and stops it if so.
func (m *memoryLimit) exceeded(s *server, tasks []task) bool {
	if s.config.MemoryLimit == 0 || !s.limited() {
		return false
	}
	files := s.addedFiles()
	for _, t := range tasks {
		if t.State == contract.TaskRunning && t.TID != 0 && m.isOver(s, int(t.PID), files) {
			s.overLimit = CauseMemory
			s.recordStack(t)
			return true
		}
	}
	return false
}

// isOver goes by an estimate that is quick and too high, and measures only when that is over the limit.
func (m *memoryLimit) isOver(s *server, pid int, files int64) bool {
	estimate := s.procfs.Resident(pid) + files
	r := m.readings[pid]
	if r == nil {
		if m.readings == nil {
			m.readings = map[int]*reading{}
		}
		r = &reading{first: estimate, searched: time.Now()}
		m.readings[pid] = r
	}
	if time.Since(r.searched) > memfdPause {
		r.memfds = sum(s.memfds(pid))
		r.searched = time.Now()
	}
	estimate += r.memfds
	m.grace = max(m.grace, time.Duration((estimate-r.first)>>20)*growthTime)
	if estimate-r.excess <= s.config.MemoryLimit {
		return false
	}
	memory := s.memoryOf(pid)
	r.excess = estimate - memory
	return memory > s.config.MemoryLimit
}

// limited reports whether the server is at work for a client, and so under the limits.
func (s *server) limited() bool {
	return atomic.LoadUint32(&s.shared.Live.Talking) != 0 && atomic.LoadUint32(&s.shared.Crash.State) == contract.CrashNone
}

// memoryOf returns what counts against a process's limit: its own pages, its shared memory, its memfds, and what the
// server has added to the private files. Each page counts once. System V segments that it has detached are not counted.
func (s *server) memoryOf(pid int) int64 {
	memfds, own := s.memfds(pid), s.sharedFile
	total := s.addedFiles() + sum(memfds)
	for _, m := range procfs.Usage(pid) {
		_, isMemfd := memfds[m.File]
		// Shared memory is on the memfds' device. The pages of a file on a disk can be dropped.
		if m.Shared() && m.Device == own.Device && !isMemfd && m.File != own {
			total += m.Resident
		} else {
			total += m.Anonymous
		}
	}
	return total
}

func (s *server) addedFiles() int64 {
	if s.box == nil {
		return 0
	}
	return s.box.Added()
}

// memfds returns the size of each that a process has open. All of them are on one device, the agent's too.
func (s *server) memfds(pid int) map[procfs.File]int64 {
	sizes := s.procfs.OpenOn(pid, s.sharedFile.Device)
	delete(sizes, s.sharedFile)
	return sizes
}

func sum(sizes map[procfs.File]int64) (total int64) {
	for _, size := range sizes {
		total += size
	}
	return total
}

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

// living counts the threads and processes that the server has gained, zombies included.
func (s *server) living() int {
	return max(len(s.threads())-s.processes.preexisting, 0)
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
	kill(slices.DeleteFunc(s.threads(), func(t procfs.Thread) bool { return t.PID == int(s.shared.Crash.PID) }))
}
