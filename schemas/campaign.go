package schemas

import "time"

// An InferenceID names one assignment of state IDs. State IDs of different
// inferences have nothing to do with each other. The first is 1.
type InferenceID uint32

// Campaign opens a session: the first run of a campaign, and each resumed one.
type Campaign struct {
	// Name tells the campaign from others in a shared archive. The last session's counts.
	Name string `msgpack:"name,omitempty"`
	// Command is the server and its arguments, for the record. An executor
	// runs only the command that its own operator gave it.
	Command []string `msgpack:"command"`
	// RunFlags make `statewalk run` treat the server as the campaign does.
	RunFlags []string `msgpack:"run_flags,omitempty"`
	// Dir is the server's working folder.
	Dir string `msgpack:"dir"`
	// CommandLine is how statewalk was started, and Tool its version.
	CommandLine []string `msgpack:"command_line"`
	Tool        string   `msgpack:"tool"`
	// Build identifies the server's instrumented modules.
	Build string `msgpack:"build"`
	// Inference is the previous session's, or one more if the states start afresh.
	Inference InferenceID `msgpack:"inference"`
	// Adopted is set if Inference is new, and takes over the result of a replay.
	Adopted  *Adoption `msgpack:"adopted,omitempty"`
	Settings Settings  `msgpack:"settings"`
	// Seeds holds only those that no earlier session had.
	Seeds []Seed `msgpack:"seeds"`
	// Dictionary replaces the previous session's.
	Dictionary [][]byte `msgpack:"dictionary"`
}

// An Adoption gives an inference a radius that never changes, and its first states.
type Adoption struct {
	// Replay is the name of the replay that they come from.
	Replay  string `msgpack:"replay"`
	Epsilon int    `msgpack:"epsilon"`
	// Digests[i] is that of state i+1.
	Digests []string `msgpack:"digests"`
}

// Settings are the choices that steer a session.
type Settings struct {
	RandomSeed        uint64    `msgpack:"random_seed"`
	StateSelection    Selection `msgpack:"state_selection"`
	InputSelection    Selection `msgpack:"input_selection"`
	SkipDeterministic bool      `msgpack:"skip_deterministic"`
	// TraceAll publishes every execution with its snapshots.
	TraceAll bool `msgpack:"trace_all"`
	// DiskBudget is how many bytes the campaign's folder may take.
	DiskBudget int64 `msgpack:"disk_budget,omitempty"`
	// Duration is how long a session on a cluster fuzzes, or 0 for until it is stopped.
	Duration time.Duration `msgpack:"duration,omitempty"`
	// Lease is how long a service may be silent before its work goes to another.
	// It is 0 where all stages share a process.
	Lease time.Duration `msgpack:"lease,omitempty"`
}

// A Selection is a way to choose the next state or input.
type Selection string

// The ways to choose.
const (
	SelectRandom     Selection = "random"
	SelectRoundRobin Selection = "round-robin"
	SelectFavoured   Selection = "favoured"
)

// A Reset is a way to return the server to its initial state.
type Reset string

// The ways to reset, slowest first.
const (
	ResetCold Reset = "cold"
	ResetFork Reset = "fork"
)

// Ready says how an executor runs the server.
type Ready struct {
	// Address is where the client connects, as in tcp://127.0.0.1/21.
	Address string `msgpack:"address"`
	Reset   Reset  `msgpack:"reset"`
	// ResetReason says why no faster reset is in use.
	ResetReason string `msgpack:"reset_reason"`
	// Timeout is how long the server may work on one message.
	Timeout time.Duration `msgpack:"timeout"`
}

// Symbols names the places of one module of a build, so that a log can be read
// without the server's binary. Offsets are addresses as linked.
type Symbols struct {
	Build string `msgpack:"build"`
	// Module is the Name of the module's Mapping, and Path its file.
	Module string `msgpack:"module"`
	Path   string `msgpack:"path"`
	// Functions resolves allocation sites and stack frames.
	Functions    []Symbol `msgpack:"functions"`
	Globals      []Symbol `msgpack:"globals"`
	ThreadLocals []Symbol `msgpack:"thread_locals"`
	// Types holds the layouts that Symbol.Type and Field.Type refer to.
	Types []Type `msgpack:"types"`
}

// A Symbol is a function or a variable.
type Symbol struct {
	Name   string `msgpack:"name"`
	Offset uint64 `msgpack:"offset"`
	Size   uint64 `msgpack:"size"`
	Type   TypeID `msgpack:"type,omitempty"`
	// Locals lists a function's stack objects, without offsets.
	Locals []Symbol `msgpack:"locals,omitempty"`
}

// A TypeID is an index into Symbols.Types plus one; 0 means unknown.
type TypeID uint32

// A Type is the layout of a C or C++ type.
type Type struct {
	// Kind is struct, union, array, pointer, enum or scalar.
	Kind string `msgpack:"kind"`
	Name string `msgpack:"name,omitempty"`
	Size uint64 `msgpack:"size"`
	// Elem is what an array holds or a pointer points to.
	Elem        TypeID       `msgpack:"elem,omitempty"`
	Fields      []Field      `msgpack:"fields,omitempty"`
	Enumerators []Enumerator `msgpack:"enumerators,omitempty"`
}

// A Field is a member of a struct or union. Bits is 0 unless it is a bit field.
type Field struct {
	Name      string `msgpack:"name"`
	BitOffset uint64 `msgpack:"bit_offset"`
	Bits      uint32 `msgpack:"bits,omitempty"`
	Type      TypeID `msgpack:"type"`
}

// An Enumerator is one named value of an enum.
type Enumerator struct {
	Name  string `msgpack:"name"`
	Value int64  `msgpack:"value"`
}
