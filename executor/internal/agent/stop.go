package agent

import (
	"fmt"
	"slices"
	"sync/atomic"

	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
)

// leadersOf returns one task of each process, its main thread if that lives, in the order of the tasks.
func leadersOf(tasks []task) (leaders []task) {
	for _, t := range tasks {
		if i := slices.IndexFunc(leaders, t.sameProcess); i < 0 {
			leaders = append(leaders, t)
		} else if t.TID == t.PID {
			leaders[i] = t
		}
	}
	return leaders
}

// unstoppable says what keeps a quiescent server from being stopped as a whole, going on from "the server".
// Programs without the runtime count only if the server has started them.
func (s *server) unstoppable(tasks []task) string {
	leaders := leadersOf(tasks)
	if len(leaders) > contract.MaxProcesses {
		return fmt.Sprintf("has more than %d processes", contract.MaxProcesses)
	}
	for _, leader := range leaders {
		for _, thread := range append(s.procfs.Threads(int(leader.PID)), s.procfs.Descendants(int(leader.PID))...) {
			if !slices.ContainsFunc(tasks, func(t task) bool { return t.thread() == thread }) && s.procfs.State(thread) != procfs.Gone {
				return "has a thread or process that the interposers have not seen start"
			}
		}
	}
	return ""
}

// stopAll stops the tasks for good, and reports whether they all obeyed. leaders has one task of each process, in the
// order of the Family. Those get the given order, which each carries out when it is called.
func (s *server) stopAll(tasks, leaders []task, order uint32) bool {
	// An order that came just before a task fell asleep would not interrupt its wait.
	busy := func(t task) bool { return s.procfs.State(t.thread()) == procfs.Busy }
	if !s.await(unwindTime, shortestPause, func() bool { return !slices.ContainsFunc(tasks, busy) }) {
		return false
	}
	s.shared.Family.Count = uint32(len(leaders))
	for _, t := range tasks {
		index := slices.IndexFunc(leaders, t.sameProcess)
		s.shared.Tasks[t.index].Process = uint32(index)
		if leaders[index].sameSlot(t) {
			s.order(t, order)
		} else {
			s.order(t, contract.OrderStop)
		}
	}
	// One that is still on its way to sleep would use its stack.
	return s.await(unwindTime, shortestPause, func() bool {
		return int(atomic.LoadUint32(&s.shared.Live.Stopped)) >= len(tasks) && !slices.ContainsFunc(tasks, busy)
	})
}

// call lets a stopped leader carry out its order.
func (s *server) call(leader task) { setAndWake(&s.shared.Live.Leader, uint32(leader.PID)) }
