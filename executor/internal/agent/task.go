package agent

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
)

// A task is a copy of a contract.Task that is in use.
type task struct {
	contract.Task
	index int
}

func (t task) thread() procfs.Thread { return procfs.Thread{PID: int(t.PID), TID: int(t.TID)} }

func (t task) waitsFor(bits uint32) bool { return t.State == contract.TaskParked && t.Waits&bits != 0 }

func (t task) timed() bool { return t.waitsFor(contract.WaitOrders) && t.Timeout >= 0 }

// short reports whether the task's wait is taken for a pause in its work, and not for a time-out.
func (t task) short() bool {
	return t.timed() && t.Timeout <= int64(contract.ShortWait*time.Millisecond)
}

func (t task) sameSlot(other task) bool { return t.index == other.index }

// isReader reports whether the task was the last to read from the client.
func (s *server) isReader(t task) bool { return t.index == int(s.shared.Live.Reader)-1 }

// listTasks lists the tasks, and reports whether all of them have announced that they will stop.
func (s *server) listTasks() (tasks []task, stopping bool) {
	live := &s.shared.Live
	count := min(atomic.LoadUint32(&live.TaskCount), contract.MaxTasks)
	stopping = count > 0 && atomic.LoadUint32(&live.Untracked) == 0
	for i := range int(count) {
		state := atomic.LoadUint32(&s.shared.Tasks[i].State)
		if state == contract.TaskFree {
			continue
		}
		t := task{s.shared.Tasks[i], i}
		t.State = state
		tasks = append(tasks, t)
		stopping = stopping && state != contract.TaskRunning
	}
	return tasks, stopping
}

// order interrupts a task that is asleep in a wait that takes orders.
func (s *server) order(t task, order uint32) {
	atomic.StoreUint32(&s.shared.Tasks[t.index].Order, order)
	_ = unix.Tgkill(int(t.PID), int(t.TID), contract.OrderSignal)
}

// earliest returns the task whose timed wait would end first.
func earliest(tasks []task) task {
	return slices.MinFunc(tasks, func(a, b task) int { return cmp.Compare(a.Deadline, b.Deadline) })
}

// expire ends a task's timed wait, or sits it out if sleeps are real.
func (s *server) expire(t task, deadline time.Time) {
	if s.skipsSleeps() {
		s.order(t, contract.OrderExpire)
		return
	}
	activity := atomic.LoadUint32(&s.shared.Live.Activity)
	s.await(time.Until(deadline), longestPause, func() bool { return atomic.LoadUint32(&s.shared.Live.Activity) != activity })
}
