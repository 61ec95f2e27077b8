package agent

import (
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

// memoryOf returns what counts against a process's limit: its own pages, its shared memory, its
// memfds, and what the server has added to the private files. Each page counts once.
// System V segments that it has detached are not counted.
func (s *server) memoryOf(pid int) int64 {
	memfds, own := s.memfds(pid), s.sharedFile()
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

// sharedFile identifies the memory that the runtime shares with the agent.
func (s *server) sharedFile() procfs.File {
	var status unix.Stat_t
	_ = unix.Fstat(s.sharedFD, &status) // It is open for as long as the agent lives.
	return procfs.File{Device: status.Dev, Inode: status.Ino}
}

// memfds returns the size of each that a process has open. All of them are on one device, the agent's too.
func (s *server) memfds(pid int) map[procfs.File]int64 {
	own := s.sharedFile()
	sizes := s.procfs.OpenOn(pid, own.Device)
	delete(sizes, own)
	return sizes
}

func sum(sizes map[procfs.File]int64) (total int64) {
	for _, size := range sizes {
		total += size
	}
	return total
}
