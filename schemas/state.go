package schemas

// An InferenceID names one assignment of state IDs. State IDs of different
// inferences have nothing to do with each other. The first is 1.
type InferenceID uint32

// After returns the current inference once event has been logged, if id was current before it. It is the one
// rule by which every reader of the log finds the current inference: a session opens a later one, or an analyzer
// revises the current one. A revision of any other has lost a race, and changes nothing.
func (id InferenceID) After(event Event) InferenceID {
	switch event := event.(type) {
	case *Campaign:
		return max(id, event.Inference)
	case *Calibration:
		if event.Succeeds(id) {
			return event.Inference
		}
	}
	return id
}

// A StateID numbers the states of one inference.
type StateID uint32

// StartState is where every execution begins. It has no digest.
const StartState StateID = 0

// Calibration, StateAdded and EpsilonChanged are what later state IDs depend
// on. They share one subject, and Order numbers them from 1 within an inference.

// Calibration sets an inference's first radius. Its Order is 1.
type Calibration struct {
	Inference InferenceID `msgpack:"inference"`
	Order     uint64      `msgpack:"order"`
	// Method names what is hashed.
	Method  string `msgpack:"method"`
	Epsilon int    `msgpack:"epsilon"`
	// Samples is the number of distances that Epsilon was taken from.
	Samples int `msgpack:"samples"`
	// Adopted repeats that of the Campaign event that opened the inference.
	Adopted *Adoption `msgpack:"adopted,omitempty"`
	// Learned is set for MethodLearned.
	Learned *Learned `msgpack:"learned,omitempty"`
	// Revises is set if an analyzer opens the inference, having learned more. It is the one before, and the
	// event is void unless that is the latest. Since is as in a Campaign.
	Revises InferenceID `msgpack:"revises,omitempty"`
	Since   InferenceID `msgpack:"since,omitempty"`
}

// Succeeds reports whether the event makes its inference the latest, in place of the given one.
func (c *Calibration) Succeeds(latest InferenceID) bool {
	return c.Revises != 0 && c.Revises == latest && c.Inference > latest
}

// StateAdded gives a digest a new state ID.
type StateAdded struct {
	Inference InferenceID `msgpack:"inference"`
	Order     uint64      `msgpack:"order"`
	State     StateID     `msgpack:"state"`
	// Digest is a TLSH digest in hexadecimal.
	Digest string `msgpack:"digest"`
	// The state was first seen after this message of this execution, which is at Source in the log.
	Execution ExecutionID `msgpack:"execution"`
	Source    Position    `msgpack:"source,omitempty"`
	Message   int         `msgpack:"message"`
	// Mutated says that the execution's input came from the mutator.
	Mutated bool    `msgpack:"mutated,omitempty"`
	Meaning Meaning `msgpack:"meaning,omitempty"`
}

// EpsilonChanged sets the radius for everything after it.
type EpsilonChanged struct {
	Inference InferenceID `msgpack:"inference"`
	Order     uint64      `msgpack:"order"`
	Epsilon   int         `msgpack:"epsilon"`
}

// A StateSequence is the path of one execution through the states of Run.Inference.
type StateSequence struct {
	Run Run `msgpack:"run"`
	// Source is the Execution's position in the log.
	Source Position `msgpack:"source"`
	// States is StartState and then the state after each delivered message.
	States []StateID `msgpack:"states"`
	// Orders[i] is the last Order in force once States[i] was assigned.
	Orders []uint64 `msgpack:"orders"`
	// Truncated repeats Trace.Truncated.
	Truncated bool `msgpack:"truncated,omitempty"`
}
