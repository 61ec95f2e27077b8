package agent

import (
	"sync/atomic"
	"time"

	"statewalk/internal/contract"
)

// growthTime is added to the time-out for each MiB that a process grows. A runaway
// allocation then reaches the limit on memory, and is not taken for a hang.
const growthTime = 20 * time.Millisecond

// A gauge follows the memory of the processes that are at work on one message.
type gauge struct {
	first map[int32]int64
	grace time.Duration
}

// exceeded reports whether one of the running tasks is over the limit, and stops it if so.
func (g *gauge) exceeded(s *server, tasks []task) bool {
	if s.config.MemoryLimit == 0 || atomic.LoadUint32(&s.shared.Live.Talking) == 0 ||
		atomic.LoadUint32(&s.shared.Crash.State) != contract.CrashNone {
		return false
	}
	for _, t := range tasks {
		if t.State != contract.TaskRunning || t.TID == 0 {
			continue
		}
		resident := s.procfs.Resident(int(t.PID))
		if resident > s.config.MemoryLimit {
			s.outOfMemory = true
			s.recordStack(t)
			return true
		}
		if g.first == nil {
			g.first = map[int32]int64{}
		}
		if g.first[t.PID] == 0 {
			g.first[t.PID] = resident
		}
		g.grace = max(g.grace, time.Duration((resident-g.first[t.PID])>>20)*growthTime)
	}
	return false
}
