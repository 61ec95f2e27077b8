package agent

import (
	"fmt"
	"os"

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
	// hasUnseen is set while the server has threads that block out of the runtime's sight, and so ring no bell.
	hasUnseen bool
	// overLimit is the Result.Cause of an execution that has been stopped at a limit.
	overLimit string
	processes processLimit

	// These two are buffers, which are kept to spare allocations.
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
