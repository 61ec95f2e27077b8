package agent

import (
	"bytes"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/capture"
	"statewalk/executor/internal/sandbox"
	"statewalk/runtime/contract"
)

// patience is how long a server may do nothing at all before it is taken never to listen.
const patience = time.Second

// start runs the server from scratch, until it is at rest and ready says so.
func (s *server) start(address Address, live contract.Live, ready func(rest) bool) error {
	if err := s.spawn(address, live); err != nil {
		return err
	}
	deadline := time.Now().Add(s.config.StartTimeout)
	quietSince, activity := time.Now(), uint32(0)
	waits := startWaits{limit: maxStartSleeps}
	var launcher launcher
	defer launcher.close()
	for {
		// A handshake that comes after the rest belongs to a server that is not at rest yet.
		greeted := s.greeted()
		r, verdict := s.settle(deadline, nil, func() {})
		if verdict != atRest || r.empty() {
			return s.startError(verdict, r.empty())
		}
		greeted = greeted || len(r.tasks) > 0
		awaitsClient := r.waitsFor(contract.WaitClient|contract.WaitListener) || s.mayAwaitInput(r)
		t, skips := waits.next(r)
		// A server may listen, and then sleep or run a helper before it first waits for a client.
		idle := len(r.unseen) == 0
		listens := (awaitsClient || idle && (!skips || waits.ended >= contract.MaxSkips)) && !waits.ticks(t) && ready(r)
		if listens && greeted {
			return nil
		}
		// What listens has no probes. A script may yet start the server, or a launcher when a client comes.
		pending := listens && (s.greeted() || s.sleepsUnseen(r) || launcher.wake(s))
		if now := atomic.LoadUint32(&s.shared.Live.Activity); now != activity || pending {
			quietSince, activity = time.Now(), now
		}
		// A longer time-out than the default asks for waiting, as for a script that sleeps first.
		hopeless := (listens || greeted && idle && s.config.StartTimeout <= DefaultStartTimeout) && time.Since(quietSince) > patience
		switch {
		case hopeless || time.Now().After(deadline):
			return s.startError(verdict, false)
		case skips:
			waits.count(t)
			s.expire(t, deadline)
		default:
			s.pause()
		}
	}
}

// DefaultStartTimeout lets every failure to start be reported within ten seconds.
const DefaultStartTimeout = 5 * time.Second

func (s *server) spawn(address Address, live contract.Live) error {
	if s.box != nil {
		if _, err := s.box.Restore(s.pristine); err != nil {
			return err
		}
		if err := sandbox.RenewIPC(); err != nil {
			return err
		}
	}
	s.output.discard()
	shared := s.shared
	shared.Found = [16]uint8{}
	copy(shared.Marker[:], contract.Marker)
	copy(shared.Wanted[:], contract.Version())
	shared.Settings = contract.Settings{
		Features: s.config.Features, UID: s.config.UID, GID: s.config.GID, Caller: s.config.Caller,
		SocketType: uint32(address.Transport.socketType()), Port: uint32(address.At.Port()),
		ClientPID: int32(os.Getpid()), Inetd: flag(address.Transport == Stdin), MapSize: uint32(len(s.counts)),
	}
	copy(shared.Settings.Path[:len(shared.Settings.Path)-1], address.Path)
	if s.box != nil {
		shared.Settings.ClientPort = clientPort + flag(address.At.Port() == clientPort)
	}
	shared.Template, shared.Crash = contract.Template{}, contract.Crash{}
	shared.Live = live
	s.noteNewestFile()
	s.noteAliases()
	shared.Holes, shared.Custom = s.holes, s.custom
	clear(shared.Tasks[:])
	capture.Clear(shared)

	const closed = ^uintptr(0)
	files := []uintptr{uintptr(s.stdin), uintptr(s.output.write), uintptr(s.output.write)}
	if address.Transport == Stdin {
		files[0] = uintptr(s.inetd)
	}
	for len(files) < contract.Descriptor {
		files = append(files, closed)
	}
	for files = append(files, uintptr(s.sharedFD)); len(files) <= contract.LastDescriptor; {
		files = append(files, uintptr(s.output.write))
	}
	var err error
	s.status, s.hasty = nil, false
	s.rewindPIDs("999")
	s.pid, err = syscall.ForkExec(s.config.Path, s.config.Args, &syscall.ProcAttr{
		Env: s.config.Env, Dir: s.config.Dir, Files: files,
		Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return &StartError{
			Problem: fmt.Sprintf("%s cannot be run: %v", s.config.Path, err),
			Advice:  "check that it is a program for this machine, and that it runs by hand",
		}
	}
	return nil
}

// greeted reports whether a runtime of the right version has answered the handshake.
func (s *server) greeted() bool { return s.shared.Found == s.shared.Wanted }

func (s *server) skipsSleeps() bool { return s.config.Features&contract.FeatureSleep != 0 }

func (s *server) startError(verdict verdict, exited bool) *StartError {
	const rebuild = `rebuild it from clean with CC="statewalk cc" (and CXX="statewalk c++")`
	e := &StartError{Output: s.output.text()}
	exited = exited && verdict == atRest
	const exitCannotRun, exitNotFound = 126, 127
	unloadable := exited && s.status != nil && (s.status.ExitStatus() == exitCannotRun || s.status.ExitStatus() == exitNotFound)
	switch found := bytes.TrimRight(s.shared.Found[:], "\x00"); {
	case len(found) == 0 && (unloadable || verdict == crashed):
		e.Problem = "the server could not be loaded: it " + ending(s.status)
		e.Advice = "check that it runs by hand, and that its libraries are found (LD_LIBRARY_PATH)"
	case len(found) == 0:
		e.Problem, e.Advice = "the command started no program that was built with `statewalk cc`", rebuild
	case !s.greeted():
		e.Problem, e.Advice = "the server was built by another version of statewalk", rebuild
	case s.shared.Crash.Own != 0:
		e.Problem, e.Advice = s.ownFault()
	case verdict == crashed:
		e.Problem = fmt.Sprintf("the server crashed while starting (%s)", unix.SignalName(unix.Signal(s.shared.Crash.Signal)))
		e.Advice = "run the same command by hand, under a debugger"
	case exited:
		e.Problem = "the server " + ending(s.status) + " at start, before it waited for a client"
		e.Advice = "run the same command by hand, and check its arguments and configuration"
	case verdict == timedOut:
		e.Problem = fmt.Sprintf("the server was still busy after %v, and had not waited for a client", s.config.StartTimeout)
		e.Advice = "if it is slow to start, raise --start-timeout"
	default:
		e.Problem = "the server started but never listened on a TCP or UDP port or a Unix socket"
		e.Advice = "configure it to listen on loopback; if it expects inetd, give -N stdin; if it is slow to start, raise --start-timeout"
	}
	e.Deaf, e.Crashed = s.greeted() && verdict == atRest, s.greeted() && verdict == crashed
	if e.Deaf && s.mentions("sd_listen_fds", "LISTEN_FDS") {
		e.Advice = "if it expects its socket from systemd, put `systemd-socket-activate -l 127.0.0.1:PORT` before its command; otherwise " + e.Advice
	}
	if s.box != nil && s.greeted() && verdict == atRest && exited {
		e.Advice += ". In the sandbox it has only loopback, is root unless --unprivileged is given, " +
			"and can write only to its working folder, /tmp, /run and --writable paths"
	}
	return e
}

func ending(status *unix.WaitStatus) string {
	switch {
	case status == nil:
		return "ended"
	case status.Signaled():
		return "was killed by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus())
}
