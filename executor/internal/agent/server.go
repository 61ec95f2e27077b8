package agent

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/capture"
	"statewalk/executor/internal/procfs"
	"statewalk/executor/internal/sandbox"
	"statewalk/internal/contract"
	"statewalk/schemas"
)

// clientPort is where the client connects from in the sandbox. It is below the
// kernel's range for automatic ports and above the runtime's.
const clientPort = 31415

// A server is the agent's state: at most one server process tree, and all that is needed to start another.
type server struct {
	config Config
	// box is nil without a sandbox. pristine is its files before any server ran.
	box      *sandbox.Box
	pristine *sandbox.State
	// lastPID sets where the sandbox's process IDs go on, and is nil where that is not possible.
	lastPID *os.File

	shared        *contract.Shared
	sharedFD      int
	holes, custom contract.Places
	library       *capture.Library
	// stdin is a pipe that stays silent. Some servers exit at the end of their input.
	stdin  int
	output *output
	procfs procfs.Reader

	// pid is the process that was started, and status how it ended, if it has.
	pid      int
	status   *unix.WaitStatus
	template *template
	// hasty is set while the server has threads that block out of the runtime's sight.
	hasty bool

	coverage schemas.Coverage
	buffer   []byte
}

func newServer(config Config, box *sandbox.Box, lastPID *os.File) (*server, error) {
	s := &server{config: config, box: box, lastPID: lastPID, buffer: make([]byte, 64<<10)}
	var err error
	if s.shared, s.sharedFD, err = mapShared(); err != nil {
		return nil, err
	}
	s.library = capture.NewLibrary(s.shared)
	if s.output, err = newOutput(); err != nil {
		return nil, err
	}
	var stdin [2]int
	if err := unix.Pipe2(stdin[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("creating a pipe for the server's input: %w", err)
	}
	s.stdin = stdin[0]
	if box != nil {
		s.pristine, err = box.Mark()
	}
	return s, err
}

func (s *server) survey(port uint16) (*Survey, error) {
	defer s.stop()
	var listening []Address
	err := s.start(Address{}, false, func(rest) bool {
		listening = s.listening()
		return slices.ContainsFunc(listening, func(a Address) bool { return port == 0 || a.At.Port() == port })
	})
	if err != nil && (len(listening) == 0 || s.status != nil) {
		return nil, err
	}
	survey := &Survey{Listening: listening, Output: s.output.text()}
	survey.Files = s.library.Files()
	if survey.Build, err = s.library.Build(); err != nil {
		return nil, fmt.Errorf("reading the server's files: %w", err)
	}
	s.holes, s.custom = s.library.Places()
	if s.box != nil {
		survey.Notices = s.box.Notices()
	}
	return survey, nil
}

func (s *server) listening() []Address {
	var addresses []Address
	for _, socket := range procfs.Listening(s.procfs.Inodes(s.procfs.Descendants(os.Getpid()))) {
		addresses = append(addresses, Address{socket.UDP, socket.Local})
	}
	return addresses
}

func (s *server) execute(order *Order) (*Result, error) {
	if s.template != nil && (order.Reset != schemas.ResetFork || order.Address != s.template.address) {
		s.stop()
	}
	var noFork string
	if s.template == nil {
		var err error
		if noFork, err = s.startFor(order); err != nil {
			s.stop()
			return nil, err
		}
	}

	s.output.discard()
	clear(s.shared.Coverage[:])
	s.shared.Crash = contract.Crash{}
	c := &conversation{server: s, timeout: order.Timeout, napped: map[int]bool{}}
	if s.template != nil {
		c.elders = []task{{index: s.template.task}}
		s.forkCopy(order.Trace)
	} else {
		c.elders, _ = s.census()
		s.shared.Live.Tracing, s.shared.Live.Talking = flag(order.Trace), 1
	}
	socket, err := dial(order.Address, uint16(s.shared.Settings.ClientPort), s.buffer)
	if err != nil {
		s.stop()
		return nil, err
	}
	c.socket = socket
	result := c.play(order)
	s.coverage = appendCoverage(s.coverage[:0], &s.shared.Coverage)
	result.Coverage, result.NoFork = s.coverage, noFork
	if order.Replies || result.Outcome != schemas.OutcomeOK {
		result.Output = s.output.text()
	}

	if s.template == nil {
		s.stop()
		socket.close()
	} else if result.Outcome == schemas.OutcomeCrash && result.Signal == 0 {
		s.stop()
		socket.close()
		if result, err = s.execute(order.cold()); err != nil {
			return nil, err
		}
		result.NoFork = "the server needs a thread that a fork would drop"
	} else if spoiled := s.endCopy(socket); spoiled != "" {
		result.NoFork = spoiled
	}
	return result, nil
}

// startFor starts the server, and returns why it cannot be a template if that was ordered.
func (s *server) startFor(order *Order) (noFork string, err error) {
	forks := order.Reset == schemas.ResetFork
	var ready rest
	err = s.start(order.Address, order.Trace || forks, func(r rest) bool {
		ready = r
		return r.waitsFor(contract.WaitClient|contract.WaitListener) || slices.ContainsFunc(s.listening(),
			func(a Address) bool { return a.UDP == order.Address.UDP && a.At.Port() == order.Address.At.Port() })
	})
	if err != nil || !forks {
		return "", err
	}
	t, noFork := s.forkPoint(ready)
	if noFork != "" {
		return noFork, nil
	}
	if noFork, err = s.makeTemplate(t, order.Address); noFork == "" || err != nil {
		return "", err
	}
	s.stop()
	_, err = s.startFor(order.cold())
	return noFork, err
}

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
	s.template = nil
}

func killDescendants(proc *procfs.Reader) {
	for {
		kill(proc.Descendants(os.Getpid()))
		pid, err := unix.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil)
		for pid > 0 {
			pid, err = unix.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil)
		}
		if errors.Is(err, unix.ECHILD) {
			return
		}
		pause := unix.NsecToTimespec(int64(4 * hastyPause))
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
			crash.Signal, crash.State = uint32(status.Signal()), contract.CrashRecorded
		}
	}
}

func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}
