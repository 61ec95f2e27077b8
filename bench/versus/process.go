package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/bench/internal/rig"
)

const (
	// stopLimit is how long a fuzzer may take to stop.
	stopLimit = time.Minute
	// addrNoRandomize is the personality of setarch -R.
	addrNoRandomize = 0x40000
)

// A fuzzJob runs a fuzzer, and interrupts it Time after the start of its process.
type fuzzJob struct {
	Command, Env   []string
	Log            string
	Time           time.Duration
	FixedAddresses bool
}

func (j fuzzJob) run() lifetime {
	log := rig.Must(os.Create(j.Log))
	defer log.Close()
	if j.FixedAddresses {
		rig.Checkf(fixAddresses(), "turning address randomisation off")
	}
	cmd := exec.Command(j.Command[0], j.Command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), j.Env...), log, log
	fmt.Fprintf(log, "%q\n", j.Command)
	start := time.Now()
	rig.Check(cmd.Start())
	// AFLNet ignores SIGINT while its clean-up command runs.
	defer time.AfterFunc(j.Time, func() { _ = cmd.Process.Signal(unix.SIGTERM) }).Stop()
	defer time.AfterFunc(j.Time+stopLimit, func() { _ = cmd.Process.Kill() }).Stop()
	exit := rig.Must(reapUntil(cmd.Process.Pid))
	if lived := time.Since(start); lived < j.Time || exit.ExitStatus() != 0 {
		output, _ := os.ReadFile(j.Log)
		rig.Failf("%s\nthe fuzzer ended after %.1f s with status %d; see %s", rig.LastLines(output), lived.Seconds(), exit.ExitStatus(), j.Log)
	}
	return lifetime{Start: start, Seconds: j.Time.Seconds()}
}

// fixAddresses holds for the processes that this goroutine starts. StateAFL looks only at the system's setting, so
// that file is covered, in this mount namespace alone.
func fixAddresses() error {
	runtime.LockOSThread()
	if _, _, errno := unix.RawSyscall(unix.SYS_PERSONALITY, addrNoRandomize, 0, 0); errno != 0 {
		return errno
	}
	return unix.Mount(os.DevNull, "/proc/sys/kernel/randomize_va_space", "", unix.MS_BIND, "")
}

// reapUntil also collects the orphans that fall to the first process of a namespace.
func reapUntil(pid int) (exit unix.WaitStatus, err error) {
	for {
		ended, err := unix.Wait4(-1, &exit, 0, nil)
		if !errors.Is(err, unix.EINTR) && (err != nil || ended == pid) {
			return exit, err
		}
	}
}

// endNamespace kills and collects every other process of this PID namespace, all of which descend from this one.
func endNamespace() {
	if os.Getpid() != 1 {
		panic("not the first process of a PID namespace")
	}
	_ = unix.Kill(-1, unix.SIGKILL)
	_, _ = reapUntil(0)
}
