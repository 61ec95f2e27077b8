package agent

import (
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
	"statewalk/runtime/contract"
)

// helperPause is the time between two looks at a helper that is starting.
const helperPause = 10 * time.Millisecond

// keep is the whole life of a helper's keeper. It stays the ancestor of all that the command
// starts, a daemon too, and so sets that apart from the server. It ends with the last of them.
func keep(command string) int {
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
		pid, err := syscall.ForkExec("/proc/self/exe", []string{keeperName, command}, &syscall.ProcAttr{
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

// awaitHelper waits until a helper has ended, or listens and is at rest, or has done nothing for a while.
func (s *server) awaitHelper(keeper int) (runs bool, problem string) {
	var last map[procfs.Thread]uint64
	quietSince := time.Now()
	for deadline := time.Now().Add(s.config.StartTimeout); time.Now().Before(deadline); time.Sleep(helperPause) {
		s.output.drain()
		var status unix.WaitStatus
		if pid, _ := unix.Wait4(keeper, &status, unix.WNOHANG, nil); pid == keeper && status != 0 {
			return false, ending(&status)
		} else if pid == keeper {
			return false, ""
		}
		threads := s.procfs.Descendants(keeper)
		now, asleep := s.switches(threads)
		if !asleep || len(now) == 0 || !maps.Equal(now, last) || slices.ContainsFunc(threads, s.procfs.Sleeps) && len(s.listening(keeper)) == 0 {
			last, quietSince = now, time.Now()
		} else if len(s.listening(keeper)) > 0 || time.Since(quietSince) > patience {
			return true, ""
		}
	}
	// One that is never at rest may be ready all the same.
	if len(s.listening(keeper)) > 0 {
		return true, ""
	}
	return true, fmt.Sprintf("neither listened nor came to rest within %v", s.config.StartTimeout)
}

// checkHelpers reports a helper that has ended since it was ready.
func (s *server) checkHelpers() error {
	for _, keeper := range s.procfs.Spared {
		if s.procfs.State(procfs.Thread{PID: keeper, TID: keeper}) == procfs.Gone {
			return errors.New("a helper has ended")
		}
	}
	return nil
}

func (s *server) mayAwaitHelper(tasks []task) bool {
	return len(s.procfs.Spared) > 0 && rest{tasks: tasks}.waitsFor(contract.WaitPeer)
}

// confirmWithHelpers is confirm for a server whose work may have passed to a helper, and may come back.
func (s *server) confirmWithHelpers(tasks []task, thorough bool) (rest, bool) {
	if len(s.procfs.Spared) == 0 || !thorough && !s.mayAwaitHelper(tasks) {
		return s.confirm(tasks, thorough)
	}
	scan := func() (map[procfs.Thread]uint64, bool) {
		var threads []procfs.Thread
		for _, keeper := range s.procfs.Spared {
			threads = append(threads, s.procfs.Descendants(keeper)...)
		}
		return s.switches(threads)
	}
	before, asleep := scan()
	if !asleep {
		return rest{}, false
	}
	r, still := s.confirm(tasks, thorough)
	after, asleep := scan()
	return r, still && asleep && maps.Equal(before, after)
}
