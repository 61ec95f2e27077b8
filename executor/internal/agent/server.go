package agent

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/capture"
	"statewalk/executor/internal/procfs"
	"statewalk/executor/internal/sandbox"
	"statewalk/runtime/contract"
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
	// counts is the part of the shared coverage map that this server uses.
	counts []uint8
	// stdin is a pipe that stays silent. Some servers exit at the end of their input.
	stdin  int
	output *output
	procfs procfs.Reader
	// inetd is the socket behind an Address for Stdin, or 0 until one is used.
	inetd   int
	inetdAt Address
	// socketFile is that of the running server's Unix socket, once a client has connected.
	socketFile *os.File
	// ask hands a Turn to the executor, and returns its message.
	ask func(Turn) []byte

	// pid is the process that was started, and status how it ended, if it has.
	pid      int
	status   *unix.WaitStatus
	template *template
	loop     *loop
	// hasty is set while the server has threads that block out of the runtime's sight.
	hasty bool
	// overLimit is the Result.Cause of an execution that has been stopped at a limit.
	overLimit string
	heads     headcount

	coverage schemas.Coverage
	buffer   []byte
}

func newServer(config Config, box *sandbox.Box, lastPID *os.File) (*server, error) {
	s := &server{config: config, box: box, lastPID: lastPID, buffer: make([]byte, 64<<10)}
	var err error
	s.shared, s.sharedFD, err = mapShared()
	if err != nil {
		return nil, err
	}
	s.library, s.counts = capture.NewLibrary(s.shared), s.shared.Coverage[:contract.MinMapSize]
	s.output, err = newOutput()
	if err != nil {
		return nil, err
	}
	var stdin [2]int
	if err := unix.Pipe2(stdin[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("creating a pipe for the server's input: %w", err)
	}
	s.stdin = stdin[0]
	if err := s.startHelpers(); err != nil {
		return s, err
	}
	if err := s.offerDescriptors(); err != nil {
		return nil, fmt.Errorf("opening the socket for a server whose launcher closes descriptors: %w", err)
	}
	if !config.AllowIOUring {
		refuseIOUring()
	}
	if box != nil {
		if err := box.MakeRoom(config.MemoryLimit); err != nil {
			return nil, fmt.Errorf("making room for the server's files: %w", err)
		}
		s.pristine, err = box.Mark()
	}
	return s, err
}

func (s *server) survey(wanted Address) (*Survey, error) {
	defer s.stop()
	address, err := s.resolve(wanted)
	if err != nil {
		return nil, err
	}
	var listening []Address
	if address.Transport != Stdin {
		address = Address{Path: address.Path}
	}
	err = s.start(address, contract.Live{}, func(rest) bool {
		listening = s.listening(os.Getpid())
		return wanted.Transport == Stdin || s.isAmong(wanted, listening)
	})
	// It may listen, though not where it was expected to.
	if err != nil && (len(listening) == 0 || len(s.listening(os.Getpid())) == 0 || s.shared.Crash.State != contract.CrashNone || !s.greeted()) {
		return nil, err
	}
	survey := &Survey{Listening: listening, Output: s.output.text(), FindsLeaks: s.shared.Map.FindsLeaks != 0}
	for _, t := range s.procfs.Descendants(os.Getpid()) {
		survey.Resident = max(survey.Resident, s.memoryOf(t.PID))
	}
	survey.Files = s.library.Files()
	survey.Build, err = s.library.Build()
	if err != nil {
		return nil, fmt.Errorf("reading the server's files: %w", err)
	}
	s.holes, s.custom = s.library.Places()
	survey.MapSize = s.library.MapSize()
	s.counts = s.shared.Coverage[:survey.MapSize]
	if s.box != nil {
		survey.Notices = s.box.Notices()
	}
	survey.Notices = slices.Concat(survey.Notices, s.library.AllocatorNotices())
	return s.completeSurvey(survey, wanted)
}

// begin connects a client to a server in its first state. noFork is as in a Result.
func (s *server) begin(order *Order) (c *conversation, noFork string, err error) {
	s.closeLoop()
	order.Address, err = s.resolve(order.Address)
	if err != nil {
		return nil, "", err
	}
	if err := s.checkHelpers(); err != nil {
		return nil, "", err
	}
	if s.template != nil && (order.Reset != schemas.ResetFork || order.Address != s.template.address) {
		s.stop()
	}
	if s.template == nil {
		noFork, err = s.startFor(order)
		if err != nil {
			s.stop()
			return nil, "", err
		}
	}

	s.output.discard()
	clear(s.counts)
	s.shared.Exit = contract.Crash{}
	s.shared.Crash, s.overLimit = contract.Crash{}, ""
	c = &conversation{server: s, timeout: order.Timeout, periodic: map[int32]bool{}}
	if s.template != nil {
		c.preexisting = []task{{index: s.template.task}}
		s.forkCopy(order)
	} else {
		c.preexisting, _ = s.census()
		s.beginTalking(order)
	}
	c.socket, err = s.dial(order.Address, uint16(s.shared.Settings.ClientPort), time.Second)
	if err != nil {
		s.stop()
	}
	return c, noFork, err
}

func (s *server) execute(order *Order) (*Result, error) {
	c, noFork, err := s.begin(order)
	if err != nil {
		return nil, err
	}
	result, err := c.play(order)
	if err != nil {
		c.close()
		s.stop()
		return nil, err
	}
	s.coverage = appendCoverage(s.coverage[:0], s.counts)
	result.Coverage, result.NoFork = s.coverage, noFork
	if order.Replies || result.Outcome != schemas.OutcomeOK {
		result.Output = s.library.Symbolise(s.output.text())
	}

	if s.template == nil {
		s.stop()
		c.close()
	} else if result.Outcome == schemas.OutcomeCrash && result.Signal == 0 && result.Cause == "" {
		s.stop()
		c.close()
		result, err = s.execute(order.cold())
		if err != nil {
			return nil, err
		}
		result.NoFork = "the server needs a thread that a fork would drop"
	} else if spoiled := s.endCopy(c); spoiled != "" {
		result.NoFork = spoiled
	}
	if order.Steps {
		result.Steps = append(result.Steps, s.library.TakeSteps()...)
	}
	return result, nil
}

// beginTalking tells the runtime what the order asks of it.
func (s *server) beginTalking(order *Order) {
	live := &s.shared.Live
	live.Tracing, live.Unzeroed, live.Leaks, live.Stepping = flag(order.Trace), flag(order.Unzeroed), flag(order.Leaks), flag(order.Steps)
	live.RecordsOnly, live.Exits = flag(order.recordsOnly), flag(order.Exits)
	s.noteNewestFile()
	s.heads = s.newHeadcount()
	live.Talking = 1
}

// startFor starts the server, and returns why it cannot be a template if that was ordered.
func (s *server) startFor(order *Order) (noFork string, err error) {
	forks := order.Reset == schemas.ResetFork
	var ready rest
	live := contract.Live{Tracing: flag(order.Trace || forks), Stepping: flag(order.Steps), Unzeroed: flag(order.Unzeroed && !forks)}
	err = s.start(order.Address, live, func(r rest) bool {
		ready = r
		return r.waitsFor(contract.WaitClient|contract.WaitListener) || order.Address.Transport != Stdin && s.listensAt(order.Address)
	})
	if err != nil || !forks {
		return "", err
	}
	t, noFork := s.forkPoint(ready)
	if noFork != "" {
		return noFork, nil
	}
	noFork, err = s.makeTemplate(t, order.Address)
	if noFork == "" || err != nil {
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
	if s.socketFile != nil {
		s.socketFile.Close()
	}
	s.template, s.socketFile = nil, nil
}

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
