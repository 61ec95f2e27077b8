package schemas

import "time"

// The result of a replay is a short log of its own: Paths events, and then one Replay.

// Paths holds the states that a replay gave some executions.
type Paths struct {
	Paths []Path `msgpack:"paths"`
}

// A Path is what SQL shows of a StateSequence.
type Path struct {
	Sighting Sighting `msgpack:"a"`
	Outcome  Outcome  `msgpack:"o"`
	// States is StartState and then the state after each of Messages.
	States   []StateID `msgpack:"s"`
	Messages Input     `msgpack:"m"`
}

// A Sighting is an execution, and when the campaign gave it states.
type Sighting struct {
	Source Position `msgpack:"p"`
	// Unix is the time in seconds, and Elapsed what the campaign's Clock showed.
	Unix    int64         `msgpack:"t"`
	Elapsed time.Duration `msgpack:"e"`
}

// Replay names an inference that was made from the log.
type Replay struct {
	// ID is the Unix time of its making, in nanoseconds. Of replays with one name, the last counts.
	ID   uint64 `msgpack:"id"`
	Name string `msgpack:"name"`
	// Build is that of the executions, and Through the last one's position.
	Build   string   `msgpack:"build"`
	Through Position `msgpack:"through"`
	Method  string   `msgpack:"method"`
	Epsilon int      `msgpack:"epsilon"`
	// Learned is set for MethodLearned.
	Learned *Learned `msgpack:"learned,omitempty"`
	// States[i] is state i+1.
	States []ReplayState `msgpack:"states"`
}

// A ReplayState was first seen after a message of an execution.
type ReplayState struct {
	Digest   string   `msgpack:"digest"`
	Sighting Sighting `msgpack:"sighting"`
	Message  int      `msgpack:"message"`
	Meaning  Meaning  `msgpack:"meaning,omitempty"`
}
