package replay

import (
	"cmp"
	"maps"
	"slices"

	"statewalk/internal/folder"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// A machine is the states and transitions of the corpus under one inference.
// Each is mapped to whether a seed has it. Its zero value is empty.
type machine struct {
	states map[schemas.StateID]bool
	arcs   map[arc]bool
}

type arc struct{ from, to schemas.StateID }

// learn ignores a path that is no entry's.
func (m *machine) learn(entry *scheduler.Entry, path []schemas.StateID) {
	if entry == nil {
		return
	}
	if m.states == nil {
		m.states, m.arcs = map[schemas.StateID]bool{}, map[arc]bool{}
	}
	fromSeed := entry.Kept == scheduler.KeptSeed
	for i := 1; i < len(path); i++ {
		a := arc{path[i-1], path[i]}
		m.arcs[a] = m.arcs[a] || fromSeed
		if a.to != schemas.StartState {
			m.states[a.to] = m.states[a.to] || fromSeed
		}
	}
}

// size leaves out the start state.
func (m *machine) size() (states, transitions int) { return len(m.states), len(m.arcs) }

func (m *machine) sortedArcs() []arc {
	return slices.SortedFunc(maps.Keys(m.arcs), func(a, b arc) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
}

func (m *machine) render() []byte {
	var states []scheduler.State
	for _, id := range slices.Sorted(maps.Keys(m.states)) {
		states = append(states, scheduler.State{ID: id, FromSeed: m.states[id]})
	}
	var transitions []scheduler.Transition
	for _, a := range m.sortedArcs() {
		transitions = append(transitions, scheduler.Transition{From: a.from, To: a.to, FromSeed: m.arcs[a]})
	}
	return folder.RenderGraph(states, transitions)
}
