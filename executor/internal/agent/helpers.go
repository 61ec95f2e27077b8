package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
	"statewalk/executor/internal/sandbox"
	"statewalk/internal/wait"
	"statewalk/runtime/contract"
)

// helperPause is the time between two looks at a helper that is starting.
const helperPause = 10 * time.Millisecond

// runSubreaper is the main function of the process that a helper runs under. As a subreaper it stays the ancestor
// of all that the command starts, a daemon too, and so sets that apart from the server. It ends with the last of them.
func runSubreaper(command string) int {
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
		return 1
	}
	shell, err := syscall.ForkExec("/bin/sh", []string{"sh", "-c", command}, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		fmt.Fprintln(os.Stderr, "/bin/sh:", err)
		return 1
	}
	for {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, unix.WALL, nil); {
		case errors.Is(err, unix.ECHILD):
			return 0
		case pid == shell && status.Signaled():
			return 128 + int(status.Signal())
		case pid == shell && status.ExitStatus() != 0:
			return status.ExitStatus()
		}
	}
}

// startHelpers starts each one when the one before is ready.
func (s *server) startHelpers() error {
	if s.box != nil && len(s.config.Helpers) > 0 {
		if err := sandbox.MountHelperFolder(); err != nil {
			return err
		}
	}
	for _, command := range s.config.Helpers {
		pid, err := syscall.ForkExec("/proc/self/exe", []string{subreaperName, command}, &syscall.ProcAttr{
			Env: s.config.Env, Dir: s.config.Dir, Files: []uintptr{uintptr(s.stdin), uintptr(s.output.write), uintptr(s.output.write)},
			Sys: &syscall.SysProcAttr{Setsid: true},
		})
		if err != nil {
			return fmt.Errorf("starting the helper %q: %w", command, err)
		}
		runs, problem := s.awaitHelper(pid)
		if problem != "" {
			return &StartError{
				Problem: fmt.Sprintf("the helper %q %s", command, problem), Output: s.output.text(),
				Advice: "run it by hand; if it is slow to start, raise --start-timeout. It sees what the server does",
			}
		}
		if runs {
			s.procfs.Spared = append(s.procfs.Spared, pid)
		}
	}
	return nil
}

// awaitHelper waits until a helper is ready: it has ended with status 0, or listens and is asleep, or has done nothing for idleLimit.
func (s *server) awaitHelper(subreaper int) (runs bool, problem string) {
	var status unix.WaitStatus
	var last map[procfs.Thread]uint64
	ended, quietSince := false, time.Now()
	listens := func() bool { return len(s.listening(subreaper)) > 0 }
	ready := wait.Within(context.Background(), s.config.StartTimeout, helperPause, func() bool {
		s.output.drain()
		pid, _ := unix.Wait4(subreaper, &status, unix.WNOHANG, nil)
		ended = pid == subreaper
		threads := s.procfs.Descendants(subreaper)
		now, asleep := s.switches(threads)
		if !asleep || len(now) == 0 || !maps.Equal(now, last) || slices.ContainsFunc(threads, s.procfs.Sleeps) && !listens() {
			last = now
			quietSince = time.Now()
			return ended
		}
		return ended || listens() || time.Since(quietSince) > idleLimit
	})
	switch {
	case ended && status != 0:
		return false, ending(&status)
	case ready || listens(): // One that never sleeps may be ready all the same.
		return !ended, ""
	}
	return true, fmt.Sprintf("neither listened nor became idle within %v", s.config.StartTimeout)
}

func (s *server) mayAwaitHelper(tasks []task) bool {
	return len(s.procfs.Spared) > 0 && quiescence{tasks: tasks}.waitsFor(contract.WaitPeer)
}

// confirmWithHelpers is confirm for a server whose work may have passed to a helper, and may come back. While a thread
// waits for another socket, the helpers must be asleep before and after. An answer that one delays by sleeping is not waited for.
func (s *server) confirmWithHelpers(tasks []task, thorough bool) (quiescence, bool) {
	if len(s.procfs.Spared) == 0 || !thorough && !s.mayAwaitHelper(tasks) {
		return s.confirm(tasks, thorough)
	}
	scan := func() (map[procfs.Thread]uint64, bool) {
		var threads []procfs.Thread
		for _, subreaper := range s.procfs.Spared {
			threads = append(threads, s.procfs.Descendants(subreaper)...)
		}
		return s.switches(threads)
	}
	before, asleep := scan()
	if !asleep {
		return quiescence{}, false
	}
	q, still := s.confirm(tasks, thorough)
	after, asleep := scan()
	return q, still && asleep && maps.Equal(before, after)
}
