package agent

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
)

// How long to wait for the bell before asking the kernel. A thread that blocks
// where the runtime cannot see it, as on a mutex, never rings.
const (
	hastyPause   = 50 * time.Microsecond
	firstPause   = time.Millisecond
	longestPause = 4 * time.Millisecond
	// yields is how often to give way to a parked thread that is not yet asleep, before pausing.
	yields = 16
	// How long a sanitizer may take to print its report, and the runtime to record the stack.
	reportTime = 5 * time.Second
	unwindTime = 500 * time.Millisecond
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

// A rest is a moment at which no thread of the server has anything to do.
type rest struct {
	tasks []task
	// unseen are the threads that sleep where the runtime cannot see them.
	unseen []procfs.Thread
}

func (r rest) empty() bool { return len(r.tasks) == 0 && len(r.unseen) == 0 }

func (r rest) has(fits func(task) bool) bool { return slices.ContainsFunc(r.tasks, fits) }

func (r rest) waitsFor(bits uint32) bool {
	return r.has(func(t task) bool { return t.waitsFor(bits) })
}

type verdict int

const (
	atRest verdict = iota
	crashed
	timedOut
)

// census lists the tasks, and reports whether all of them have announced that they will stop.
func (s *server) census() (tasks []task, stopping bool) {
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

// settle waits until the server's work has stopped. served, if not nil, reports
// whether the server has taken all that it was sent. pump is called before the
// kernel is asked, to unblock a server that waits for room to write.
//
// A task that the runtime calls parked may have been woken since, so the kernel
// has the last word. That cannot miss work passed from one thread to another
// during the check, because the one that passed it raised Activity first.
func (s *server) settle(deadline time.Time, served func() bool, pump func()) (rest, verdict) {
	pause, gaveWay, silent := firstPause, 0, false
	if s.hasty {
		pause = hastyPause
	}
	var memory gauge
	for {
		bell, activity := atomic.LoadUint32(&s.shared.Bell), atomic.LoadUint32(&s.shared.Live.Activity)
		if atomic.LoadUint32(&s.shared.Crash.State) >= contract.CrashUnwinding {
			s.awaitStack()
			return rest{}, crashed
		}
		if s.copyEnded() {
			return s.unlessCrashed(rest{})
		}
		if (silent || atomic.LoadUint32(&s.shared.Live.Held) != 0) && s.tooMany() {
			return rest{}, crashed
		}
		taken := served != nil && served()
		tasks, stopping := s.census()
		// A lone thread that waits for the client, having read all, checked for itself. One that has been
		// sent an order is still marked as parked until it runs, and raises Activity before it takes the order.
		if taken && stopping && len(tasks) == 1 && tasks[0].waitsFor(contract.WaitClient) && !tasks[0].short() &&
			tasks[0].Order == contract.OrderNone && atomic.LoadUint32(&s.shared.Live.Activity) == activity &&
			!s.mayAwaitHelper(tasks) && atomic.LoadUint32(&s.shared.Crash.State) == contract.CrashNone {
			return rest{tasks: tasks}, atRest
		}
		if silent {
			pump()
			s.output.drain()
			if memory.exceeded(s, tasks) {
				return rest{}, crashed
			}
		}
		if stopping || silent {
			r, still := s.confirmWithHelpers(tasks, !stopping)
			if still && atomic.LoadUint32(&s.shared.Live.Activity) == activity && atomic.LoadUint32(&s.shared.Live.Checking) == 0 &&
				atomic.LoadUint32(&s.shared.Live.Held) == 0 {
				// They may all have started since the last look.
				if len(r.unseen) > contract.MaxLiving && s.tooMany() {
					return rest{}, crashed
				}
				s.hasty = len(r.unseen) > 0
				return s.unlessCrashed(r)
			}
		}

		if time.Since(deadline) > memory.grace {
			if grace := s.birthGrace(); grace > 0 {
				deadline = time.Now().Add(grace)
			}
		}
		late := time.Since(deadline) - memory.grace
		reporting := atomic.LoadUint32(&s.shared.Crash.State) != contract.CrashNone || atomic.LoadUint32(&s.shared.Live.Checking) > 0
		if late > 0 && (!reporting || late > reportTime) {
			return rest{}, timedOut
		}
		switch {
		case stopping && gaveWay < yields:
			gaveWay++
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		case stopping:
			silent = !awaitBell(s.shared, bell, hastyPause)
		default:
			silent = !awaitBell(s.shared, bell, pause)
			if silent {
				pause = min(2*pause, longestPause)
			}
		}
	}
}

func (s *server) awaitStack() {
	deadline := time.Now().Add(unwindTime)
	for bell := atomic.LoadUint32(&s.shared.Bell); atomic.LoadUint32(&s.shared.Crash.State) == contract.CrashUnwinding; {
		if _, still := s.scan(); still || time.Now().After(deadline) {
			return
		}
		awaitBell(s.shared, bell, firstPause)
	}
}

// unlessCrashed looks at how the server's processes ended, if any did.
func (s *server) unlessCrashed(r rest) (rest, verdict) {
	if s.template == nil {
		s.reap()
	} else if r.empty() {
		s.awaitTemplate(unwindTime)
	}
	crash := &s.shared.Crash
	// A sanitizer whose options were lost in an exec reports without aborting.
	if atomic.CompareAndSwapUint32(&crash.State, contract.CrashReporting, contract.CrashRecorded) {
		crash.Signal = uint32(unix.SIGABRT)
	}
	if atomic.LoadUint32(&crash.State) != contract.CrashNone {
		return rest{}, crashed
	}
	return r, atRest
}

// confirm asks the kernel whether the tasks sleep, and frees those that are
// gone. If thorough, it also looks for threads that the runtime does not know.
func (s *server) confirm(tasks []task, thorough bool) (r rest, still bool) {
	// Ending wakes the parent, so those that end are looked at first.
	for _, parked := range []bool{false, true} {
		for _, t := range tasks {
			if (t.State == contract.TaskParked) != parked || t.TID == 0 {
				continue
			}
			switch s.procfs.State(t.thread()) {
			case procfs.Busy:
				return rest{}, false
			case procfs.Gone:
				slot := &s.shared.Tasks[t.index]
				slot.PID, slot.TID, slot.Order = 0, 0, contract.OrderNone
				atomic.StoreUint32(&slot.State, contract.TaskFree)
				// What its end set off may not have been seen yet.
				return rest{}, false
			case procfs.Asleep:
				r.tasks = append(r.tasks, t)
				thorough = thorough || !parked
			}
		}
	}
	if !thorough && len(r.tasks) > 0 {
		return r, true
	}
	first, still := s.scan()
	if !still {
		return rest{}, false
	}
	if second, still := s.scan(); !still || !maps.Equal(first, second) {
		return rest{}, false
	}
	for _, t := range r.tasks {
		if t.State == contract.TaskParked {
			delete(first, t.thread())
		}
	}
	r.unseen = slices.Collect(maps.Keys(first))
	return r, true
}

// scan returns every thread of the execution with its count of context
// switches, unless one is busy.
func (s *server) scan() (map[procfs.Thread]uint64, bool) {
	// A busy template may be about to fork the copy.
	if s.template != nil && s.procfs.State(s.template.thread) == procfs.Busy {
		return nil, false
	}
	return s.switches(s.procfs.Descendants(s.root()))
}

func (s *server) switches(of []procfs.Thread) (map[procfs.Thread]uint64, bool) {
	threads := map[procfs.Thread]uint64{}
	for _, t := range of {
		switch state, switches := s.procfs.Switches(t); state {
		case procfs.Busy:
			return nil, false
		case procfs.Asleep:
			threads[t] = switches
		}
	}
	return threads, true
}

// order interrupts a task that is asleep in a wait that takes orders.
func (s *server) order(t task, order uint32) {
	atomic.StoreUint32(&s.shared.Tasks[t.index].Order, order)
	_ = unix.Tgkill(int(t.PID), int(t.TID), contract.OrderSignal)
}

// mayAwaitInput reports whether a thread waits for input out of the runtime's sight.
func (s *server) mayAwaitInput(r rest) bool {
	return slices.ContainsFunc(r.unseen, s.procfs.MayAwaitInput)
}

// earliest returns the task whose timed wait would end first.
func earliest(tasks []task) task {
	return slices.MinFunc(tasks, func(a, b task) int { return cmp.Compare(a.Deadline, b.Deadline) })
}
