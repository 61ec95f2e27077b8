package scheduler

import (
	"cmp"
	"slices"

	"statewalk/schemas"
)

// A State is a vertex of the state machine, with the paper's counters.
type State struct {
	ID schemas.StateID
	// Fuzzs is the number of executions whose unmutated prefix passed through the state.
	Fuzzs int
	// Paths is the number of entries found while the state was the target.
	Paths int
	// Selected is the number of jobs that had the state as their target.
	Selected int
	// FromSeed says that a seed reaches the state.
	FromSeed bool
}

// A Transition is what one message did to the state. From and To may be equal.
type Transition struct {
	From, To schemas.StateID
	// FromSeed says that a seed takes the transition.
	FromSeed bool
}

type arc struct{ from, to schemas.StateID }

func (a arc) within(path []schemas.StateID) bool {
	for i := 1; i < len(path); i++ {
		if a == (arc{path[i-1], path[i]}) {
			return true
		}
	}
	return false
}

// A machine holds the states and transitions of the corpus. What other inputs
// showed is not in it, because no job could get there again.
type machine struct {
	states map[schemas.StateID]*State
	// arcs says of each transition whether a seed takes it.
	arcs map[arc]bool
}

func newMachine() machine {
	start := &State{ID: schemas.StartState, FromSeed: true}
	return machine{states: map[schemas.StateID]*State{start.ID: start}, arcs: map[arc]bool{}}
}

func (m *machine) learn(path []schemas.StateID, fromSeed bool) {
	for i, id := range path {
		if m.states[id] == nil {
			m.states[id] = &State{ID: id}
		}
		m.states[id].FromSeed = m.states[id].FromSeed || fromSeed
		if i > 0 {
			a := arc{path[i-1], id}
			m.arcs[a] = m.arcs[a] || fromSeed
		}
	}
}

// lastUnknownState returns where path first reaches the last of its new states, or -1.
func (m *machine) lastUnknownState(path []schemas.StateID) int {
	for i, id := range slices.Backward(path) {
		if m.states[id] == nil && slices.Index(path, id) == i {
			return i
		}
	}
	return -1
}

func (m *machine) unknownArcs(path []schemas.StateID) []arc {
	var unknown []arc
	for i := 1; i < len(path); i++ {
		a := arc{path[i-1], path[i]}
		if _, known := m.arcs[a]; !known {
			unknown = append(unknown, a)
		}
	}
	return unknown
}

// creditFuzzs credits each state once, however often the prefix passes through it.
func (m *machine) creditFuzzs(prefix []schemas.StateID, executions int) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(prefix))) {
		m.states[id].Fuzzs += max(executions, 0)
	}
}

// States returns the states that the corpus reaches, in order of ID.
func (m *Model) States() []State {
	states := make([]State, 0, len(m.machine.states))
	for _, state := range m.machine.states {
		states = append(states, *state)
	}
	slices.SortFunc(states, func(a, b State) int { return cmp.Compare(a.ID, b.ID) })
	return states
}

// Transitions returns the transitions that the corpus takes, in order of From and To.
func (m *Model) Transitions() []Transition {
	transitions := make([]Transition, 0, len(m.machine.arcs))
	for a, fromSeed := range m.machine.arcs {
		transitions = append(transitions, Transition{From: a.from, To: a.to, FromSeed: fromSeed})
	}
	slices.SortFunc(transitions, func(a, b Transition) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return transitions
}
