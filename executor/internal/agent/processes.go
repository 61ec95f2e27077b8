package agent

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
)

// rewindPIDs makes the kernel's own IDs repeat too. They get into memory past
// the runtime, for instance as the owner of a mutex.
func (s *server) rewindPIDs(last string) {
	if s.lastPID != nil {
		_, _ = s.lastPID.WriteAt([]byte(last), 0)
	}
}

// stop ends all of the server's processes.
func (s *server) stop() {
	killDescendants(&s.procfs)
	s.procfs.Forget()
	s.forgetSocketFile()
	s.template = nil
}

// killDescendants kills and reaps all processes below the agent, apart from those that proc spares.
func killDescendants(proc *procfs.Reader) {
	for {
		kill(proc.Descendants(os.Getpid()))
		pid, err := unix.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil)
		for pid > 0 {
			pid, err = unix.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil)
		}
		if errors.Is(err, unix.ECHILD) || len(proc.Spared) > 0 && len(proc.Descendants(os.Getpid())) == 0 {
			return
		}
		pause := unix.NsecToTimespec(int64(4 * shortestPause))
		_ = unix.Nanosleep(&pause, nil)
	}
}

func kill(threads []procfs.Thread) {
	for _, t := range threads {
		if t.TID == t.PID {
			_ = unix.Kill(t.PID, unix.SIGKILL)
		}
	}
}

// reap collects the agent's own children, and notes a crash that the runtime could not.
func (s *server) reap() {
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WALL|unix.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if pid == s.pid {
			s.status = &status
		}
		fatal := []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGABRT, unix.SIGTRAP, unix.SIGSYS}
		if crash := &s.shared.Crash; status.Signaled() && slices.Contains(fatal, status.Signal()) && crash.State < contract.CrashUnwinding {
			crash.Signal = uint32(status.Signal())
			crash.State = contract.CrashRecorded
		}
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
