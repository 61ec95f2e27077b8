package replay

import (
	"slices"

	"statewalk/internal/explain"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// A machine gathers the corpus's paths under one inference. Its zero value is empty.
type machine struct {
	routes []explain.Route
	// latest has each entry's last path. The campaign runs the corpus again whenever it infers states anew.
	latest map[*scheduler.Entry][]schemas.StateID
	// meanings[i] is that of state i+1.
	meanings []schemas.Meaning
}

// learn ignores a path that is no entry's.
func (m *machine) learn(entry *scheduler.Entry, path []schemas.StateID) {
	if entry == nil || slices.Equal(m.latest[entry], path) {
		return
	}
	if m.latest == nil {
		m.latest = map[*scheduler.Entry][]schemas.StateID{}
	}
	m.latest[entry] = path
	m.routes = append(m.routes, explain.Route{Entry: entry, States: path})
}

func (m *machine) finish(method string, learned *schemas.Learned) *explain.Machine {
	inference := explain.Inference{Method: method, Learned: learned, Meanings: map[schemas.StateID]schemas.Meaning{}}
	for i, meaning := range m.meanings {
		inference.Meanings[schemas.StateID(i+1)] = meaning
	}
	return explain.New(inference, m.routes)
}

// sizeOf leaves out the start state.
func sizeOf(m *explain.Machine) (states, transitions int) {
	return len(m.States) - 1, len(m.Transitions)
}
