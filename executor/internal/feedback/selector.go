package feedback

import (
	"time"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// A fork with snapshots costs as much as a hundred executions in place, or more. New edges always get one. Hit counts,
// states and transitions each get one part in so many of the time that is spent in place, so that they cannot crowd
// that out. What is passed over can be found again.
const (
	countsShare, statesShare, transitionsShare = 5, 8, 24
	// savings is the most time that each can save up.
	savings = time.Second
	// advance is what hit counts start with, and states at full guidance. The first seconds are when edges come fastest.
	advance = savings / 4
)

// A Novelty is the reason why an input that ran in place gets a fork.
type Novelty int

// The novelties.
const (
	NothingNew Novelty = iota
	NewEdges
	NewCounts
	NewState
	NewTransition
)

// A Selector picks the inputs that get a fork, among those that have run in place. A loop knows no state IDs: it
// reports a state as a hash of the values of the learned places, and a transition as a hash of a change to those.
type Selector struct {
	// seen marks the hashes that have had their fork in inference.
	seen      []byte
	inference schemas.InferenceID
	// left is the time that each novelty may still take, and last what its last fork took. New edges have no limit.
	left, last [NewTransition + 1]time.Duration
}

// Begin must come before the other calls for a job. It returns the hashes that the job's loop need not report, and keeps
// those up to date. A new inference has other places, so it starts with none.
func (s *Selector) Begin(job *schemas.Job) (seen []byte) {
	if s.seen == nil {
		s.left[NewCounts] = advance
	}
	if s.seen == nil || s.inference != job.Inference {
		s.seen, s.inference = make([]byte, contract.MaxSightings), job.Inference
		s.left[NewState] = less(advance, job.Unguided)
	}
	return s.seen
}

// Earn takes the time that a job has spent in place. States and transitions earn less the less it is guided.
func (s *Selector) Earn(spent time.Duration, job *schemas.Job) {
	guided := less(spent, job.Unguided)
	s.left[NewCounts] = min(s.left[NewCounts]+spent/countsShare, savings)
	s.left[NewState] = min(s.left[NewState]+guided/statesShare, savings)
	s.left[NewTransition] = min(s.left[NewTransition]+guided/transitionsShare, savings)
}

// Watches reports whether there is time to follow up a state or a transition, so that a loop should look for them.
func (s *Selector) Watches() bool { return max(s.left[NewState], s.left[NewTransition]) > 0 }

// Quotas returns how many inputs of a job may be forked for new hit counts alone, and how many trimmed for a new state alone.
func (s *Selector) Quotas() (counts, states int) {
	const mostStates = 4
	if s.left[NewCounts] > 0 {
		counts = 1 + int(s.left[NewCounts]/max(s.last[NewCounts], time.Millisecond))
	}
	if s.left[NewState] > 0 {
		states = mostStates
	}
	return counts, states
}

// Select takes what a loop reported as new, where 0 is no hash, and returns the best of it that is still new and
// affordable. If that is a state or a transition, both hashes count as seen from now on.
func (s *Selector) Select(coverage *Coverage, news schemas.Coverage, state, transition uint16) (novelty Novelty) {
	switch {
	case len(coverage.NewEdges(news)) > 0:
		return NewEdges
	case coverage.IsNew(news):
		return NewCounts
	case state != 0 && s.seen[state] == 0 && s.left[NewState] > 0:
		novelty = NewState
	case transition != 0 && s.seen[transition] == 0 && s.left[NewTransition] > 0:
		novelty = NewTransition
	default:
		return NothingNew
	}
	s.seen[state], s.seen[transition] = 1, 1
	return novelty
}

// Charge takes the time that was spent on an input that Select has picked.
func (s *Selector) Charge(novelty Novelty, spent time.Duration) {
	s.left[novelty] -= spent
	s.last[novelty] = spent
}
