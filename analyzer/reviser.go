package analyzer

import (
	"time"

	"statewalk/analyzer/internal/learn"
	"statewalk/schemas"
)

// A Standing describes the latest inference of a Replica. It is a copy, so a Reviser can work while the Replica moves on.
type Standing struct {
	// Base is the inference with which the server's coverage began.
	Inference, Base schemas.InferenceID
	Build           string
	// learned is nil unless an analyzer may revise it now.
	learned         *schemas.Learned
	states, epsilon int
}

// Revisable reports whether more may be learned.
func (s Standing) Revisable() bool { return s.learned != nil }

// A Reviser goes on learning from the executions that one analyzer sees. What it proposes depends on which those
// were; once that is in the log, every digest follows from the log again. It is not safe for concurrent use.
type Reviser struct {
	sample *learn.Sample
	// seen counts the executions, and fresh those since it last learned.
	seen, fresh int
	// surprised says that a fresh one changed a word of memory that none had before.
	surprised bool

	// The inference has had executions from opened to now.
	inference   schemas.InferenceID
	opened, now time.Time
	remap       remapCost
}

// NewReviser goes on from what a Calibrator has seen.
func NewReviser(c *Calibrator) *Reviser { return &Reviser{sample: &c.sample} }

// Observe takes an execution, and the time at which the log stored it.
func (r *Reviser) Observe(o *Observation, at time.Time) {
	if o.run.Inference > r.inference {
		r.inference, r.opened = o.run.Inference, at
		r.remap = remapCost{}
	}
	r.now = at
	r.remap.note(&o.run, at.Sub(r.opened))
	// The Calibrator has had its own runs.
	if o.diff != nil && o.run.Task != schemas.TaskCalibrate {
		r.surprised = r.sample.Add(o.diff, o.rank()) || r.surprised
		r.seen++
		r.fresh++
	}
}

// Remapping is about how long one executor takes to run the corpus again.
func (r *Reviser) Remapping() time.Duration { return r.remap.estimate() }

// Due reports whether there is enough that is new, and whether the campaign can afford to run its corpus again.
func (r *Reviser) Due(s Standing) bool {
	const (
		// An analyzer that has joined late must know about as much as the one that learned last.
		enoughExecutions = 200
		// Remapping may take one part in patience of the time, and less with each revision, unless states have
		// overgrown or it takes under a second.
		patience, urgentPatience = 8, 3
		// Up to fewStates do no harm, however many were expected.
		fewStates = 32
	)
	if !s.Revisable() || r.inference != s.Inference || 4*r.sample.Len() < 3*min(s.learned.Executions, enoughExecutions) {
		return false
	}
	// It learns again each time the sample has grown by a share, which is smaller if there are signs of something new.
	needed := min(max(r.seen/3, 48), 2000)
	wait := patience + 2*int(s.Inference-s.Base)
	switch overgrown := 4*s.states > 5*s.learned.States+16; {
	case overgrown:
		needed = min(max(r.seen/32, 16), 200)
		if s.states > fewStates {
			wait = urgentPatience
		}
	case r.surprised:
		needed = min(max(r.seen/8, 32), 500)
	}
	if r.Remapping() < time.Second {
		wait = urgentPatience
	}
	return r.fresh >= needed && r.now.Sub(r.opened) >= time.Duration(wait)*r.Remapping()
}

// Revise learns, and returns the event that opens the next inference, or nil if that would change too little.
func (r *Reviser) Revise(s Standing, names *Names) *schemas.Calibration {
	// A small machine is worth getting exactly right. A large one never is, and must change by a share.
	const smallMachine, share = 16, 5
	result := names.learn(r.sample)
	r.fresh, r.surprised = 0, false
	earlier, together := result.Compare(s.learned)
	larger := max(earlier, result.Learned.States)
	// change counts the splits that each of the two machines would need to agree with the other.
	change := (together - earlier) + (together - result.Learned.States)
	if change == 0 || larger > smallMachine && change*share < larger {
		return nil
	}
	return &schemas.Calibration{
		Inference: s.Inference + 1, Order: 1, Method: schemas.MethodLearned, Epsilon: s.epsilon,
		Learned: result.Learned, Revises: s.Inference, Since: s.Base,
	}
}
