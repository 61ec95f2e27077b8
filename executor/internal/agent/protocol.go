// Package agent is the executor's hand inside the sandbox: a second statewalk
// process that starts the server, plays the client, and puts everything back
// after each execution. The executor reaches it only through inherited pipes.
package agent

import (
	"fmt"
	"net/netip"
	"time"

	"statewalk/executor/internal/sandbox"
	"statewalk/schemas"
)

// Config says how to run the server.
type Config struct {
	// Path is the server's file, and Args its arguments from the 0th on.
	Path string
	Args []string
	Dir  string
	Env  []string
	// Sandbox is nil to run the server on the host.
	Sandbox *sandbox.Config
	// Features holds the contract's Feature bits.
	Features uint32
	UID, GID uint32
	// FixedAddresses turns address randomisation off, where that is allowed.
	FixedAddresses bool
	// CPU is the processor that the server and its client share, or -1 for any.
	CPU          int
	StartTimeout time.Duration
}

// An Address is where the client connects.
type Address struct {
	UDP bool
	At  netip.AddrPort
}

func (a Address) String() string {
	scheme := "tcp"
	if a.UDP {
		scheme = "udp"
	}
	return fmt.Sprintf("%s://%s/%d", scheme, a.At.Addr(), a.At.Port())
}

// A Survey is what a first start shows.
type Survey struct {
	Build string
	// Files are the paths of the build's modules.
	Files []string
	// Listening has the sockets' own addresses, which may be wildcards.
	Listening []Address
	Notices   []string
	Output    []byte
}

// An Order is one execution.
type Order struct {
	Address Address
	Reset   schemas.Reset
	Input   schemas.Input
	// Timeout is how long the server may work on one message.
	Timeout time.Duration
	// Trace asks for snapshots, and Replies for what the server sent and printed.
	Trace, Replies bool
}

func (o Order) cold() *Order {
	o.Reset = schemas.ResetCold
	return &o
}

// An Ending is how a conversation that neither crashed nor hung came to an end.
type Ending int

// The endings.
const (
	// EndFinished means that the server took every message.
	EndFinished Ending = iota
	// EndClosed means that it closed the connection or exited.
	EndClosed
	// EndBlocked means that it stopped reading, to wait for something else.
	EndBlocked
)

// A Result is what one execution did.
type Result struct {
	Outcome   schemas.Outcome
	Ending    Ending
	Delivered int
	Coverage  schemas.Coverage
	// Slowest is the longest that the server worked on one message.
	Slowest time.Duration
	// Replies[0] is the greeting. Each is cut at MaxReply.
	Replies [][]byte
	Trace   *schemas.Trace
	// Output is the end of what the server printed. A crash or hang always has it.
	Output []byte
	Signal int
	// Stack[OwnFrame] is the innermost frame of the server's own code.
	Stack    []schemas.Frame
	OwnFrame int
	// NoFork says why the server was started cold although a fork was ordered.
	NoFork string
}

// Limits on what is kept of the server's words.
const (
	MaxReply  = 64 << 10
	maxOutput = 32 << 10
)

// A StartError says why the server did not come to wait for a client.
type StartError struct {
	Problem string
	Advice  string
	Output  []byte
}

func (e *StartError) Error() string { return e.Problem }

// A request has exactly one field set.
type request struct {
	Config   *Config
	Survey   *surveyRequest
	Order    *Order
	Describe bool
}

type surveyRequest struct {
	// Port, unless 0, is worth waiting for when the server first listens on others.
	Port uint16
}

type response struct {
	StartError *StartError
	Error      string
	Survey     *Survey
	Result     *Result
	Symbols    []*schemas.Symbols
}

// The descriptors that the agent inherits. It ends when the lifeline closes.
const (
	requestFD = 3 + iota
	responseFD
	lifelineFD
)

// processName is the agent's argv[0].
const processName = "statewalk-agent"
