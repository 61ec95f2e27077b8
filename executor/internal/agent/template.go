package agent

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/capture"
	"statewalk/executor/internal/procfs"
	"statewalk/executor/internal/sandbox"
	"statewalk/runtime/contract"
)

// templateTime is how long the template may take to save or restore what it shares.
const templateTime = 2 * time.Second

// beforeCopies is the ID that the kernel goes on from in each copy.
const beforeCopies = 1999

// A template is the fork server: a server that is stopped where it first waited for a client, and makes a copy of
// itself for each execution. It puts back what a fork shares with it, and the agent restores the private files.
// If an execution spoils it, as by deleting a file that it holds open, the server is started again.
type template struct {
	thread  procfs.Thread
	address Address
	// What each copy starts from.
	live  contract.Live
	task  int
	files *sandbox.State
	// held lists the inodes that the template has open.
	held map[uint64]bool
	// lostFile is set once one of them has been deleted.
	lostFile bool
}

// forkPoint returns the task to fork from, or says what a fork of the quiescent server would lose.
func (s *server) forkPoint(q quiescence) (t task, noFork string) {
	i := slices.IndexFunc(q.tasks, func(t task) bool { return t.waitsFor(contract.WaitClient | contract.WaitListener) })
	if i < 0 && len(q.tasks) == 1 && q.tasks[0].waitsFor(contract.WaitIO|contract.WaitSleep) {
		i = 0
	}
	if i < 0 {
		return t, "the server waits for its first client in a call that the interposers do not see"
	}
	t = q.tasks[i]
	processes, idle := map[int]bool{}, map[procfs.Thread]bool{t.thread(): true}
	for _, other := range q.tasks {
		processes[int(other.PID)] = true
		if other.waitsFor(contract.WaitEnd) || other.Waits&^contract.WaitOrders == contract.WaitSleep && !other.short() {
			idle[other.thread()] = true
		}
	}
	for _, child := range s.procfs.Descendants(int(t.PID)) {
		if s.procfs.State(child) != procfs.Gone {
			processes[child.PID] = true
		}
	}
	if len(processes) > 1 {
		return t, fmt.Sprintf("the server has %d processes before its first client, and a fork would copy only one", len(processes))
	}
	// A thread that nothing in an execution would wake is not missed.
	threads := s.procfs.Threads(int(t.PID))
	if slices.ContainsFunc(threads, func(other procfs.Thread) bool {
		return !idle[other] && s.procfs.State(other) != procfs.Gone
	}) {
		return t, fmt.Sprintf("the server has %d threads before its first client, and a fork would keep only one", len(threads))
	}
	return t, ""
}

// makeTemplate turns a task into the template, or says why that failed.
func (s *server) makeTemplate(t task, address Address) (noFork string, err error) {
	atomic.StoreUint32(&s.shared.Template.State, contract.TemplateBusy)
	s.order(t, contract.OrderTemplate)
	if !s.awaitTemplate(templateTime) {
		return "the server did not stop to be forked", nil
	}
	if s.shared.Template.State != contract.TemplateIdle {
		return unix.ByteSliceToString(s.shared.Template.Reason[:]), nil
	}
	live := &s.shared.Live
	s.template = &template{
		thread: t.thread(), address: address, task: t.index, held: s.procfs.Inodes(s.procfs.Threads(int(t.PID))),
		live: contract.Live{
			Skipped: live.Skipped, TaskCount: uint32(t.index) + 1, PIDCount: live.PIDCount, PortCount: live.PortCount,
			OwnerCount: live.OwnerCount, Owners: live.Owners,
			DroppedThreads: flag(len(s.procfs.Threads(int(t.PID))) > 1),
		},
	}
	if s.box != nil {
		s.template.files, err = s.box.Mark()
	}
	return "", err
}

// awaitTemplate reports whether the template finished its work in time.
func (s *server) awaitTemplate(limit time.Duration) bool {
	return s.await(limit, longestPause, func() bool { return atomic.LoadUint32(&s.shared.Template.State) != contract.TemplateBusy })
}

// copyEnded reports whether every process of a forked execution is gone.
func (s *server) copyEnded() bool {
	return s.template != nil && atomic.LoadUint32(&s.shared.Template.State) != contract.TemplateBusy
}

// forkCopy resets the shared memory, and has the template fork.
func (s *server) forkCopy(order *Order) {
	shared := s.shared
	clear(shared.Tasks[:min(shared.Live.TaskCount, contract.MaxTasks)])
	shared.Live = s.template.live
	s.beginExecution(order)
	shared.Tasks[s.template.task].State = contract.TaskRunning
	capture.Clear(shared)
	s.rewindPIDs(strconv.Itoa(beforeCopies))
	setAndWake(&shared.Template.State, contract.TemplateBusy)
}

// endCopy ends the execution's processes and restores the files. If the
// template is of no more use, it stops the server and says why.
func (s *server) endCopy(client *conversation) (spoiled string) {
	deadline := time.Now().Add(templateTime)
	for !s.copyEnded() && time.Now().Before(deadline) {
		kill(s.procfs.Descendants(s.template.thread.PID))
		if !s.awaitTemplate(longestPause) && s.procfs.State(s.template.thread) == procfs.Gone {
			break
		}
	}
	client.close()
	s.procfs.Forget()
	switch state := atomic.LoadUint32(&s.shared.Template.State); {
	case state == contract.TemplateSpoiled:
		spoiled = unix.ByteSliceToString(s.shared.Template.Reason[:])
	case state != contract.TemplateIdle:
		spoiled = "the server kills or stops the process that it is forked from"
	case s.box != nil:
		if _, err := s.restore(s.template.files); err != nil {
			spoiled = err.Error()
		} else if s.template.lostFile {
			spoiled = "the server deletes a file that it opened while starting"
		}
	}
	if spoiled != "" {
		s.stop()
	}
	return spoiled
}
