package scheduler

import (
	"errors"
	"maps"
	"slices"

	"statewalk/schemas"
)

type savedModel struct {
	Inference              schemas.InferenceID
	Seeds                  []schemas.Seed
	Entries                []savedEntry
	Champions              map[feature]savedChampion
	Current, Cycles        int
	Due, Favoured          int
	States                 []State
	Transitions            []Transition
	Coverage, SeedCoverage schemas.Coverage
	LastJob                schemas.JobID
	Accounts               map[schemas.JobID]*account
	Excused                int
	Imports, Candidates    []*waiting
}

type savedEntry struct {
	Entry                     *Entry
	NewEdge                   bool
	NewState, Wins, NextCycle int
}

type savedChampion struct {
	Entry int
	Cost  float64
}

func (m *Model) save() savedModel {
	c := &m.corpus
	out := savedModel{
		Inference: m.inference, Champions: map[feature]savedChampion{}, Current: c.current, Cycles: c.cycles, Due: c.due, Favoured: c.favoured,
		States: m.States(), Transitions: m.Transitions(), Coverage: m.coverage.Hits(), SeedCoverage: m.seedCoverage.Hits(),
		LastJob: m.jobs.last, Accounts: m.jobs.accounts, Excused: m.jobs.excused, Imports: m.imports.items, Candidates: m.candidates.items,
	}
	for _, seed := range m.seeds {
		out.Seeds = append(out.Seeds, schemas.Seed{Name: m.seedNames[keyOf(seed)], Input: seed})
	}
	for _, e := range c.entries {
		out.Entries = append(out.Entries, savedEntry{e, e.newEdge, e.newState, e.wins, e.nextCycle})
	}
	for f, holder := range c.cheapest {
		out.Champions[f] = savedChampion{holder.entry.ID, holder.cost}
	}
	return out
}

var errEntry = errors.New("an entry of the corpus does not fit the rest")

// restore needs an empty Model.
func (m *Model) restore(in savedModel) error {
	c := &m.corpus
	m.inference, c.current, c.cycles, c.due, c.favoured = in.Inference, in.Current, in.Cycles, in.Due, in.Favoured
	m.coverage.Add(in.Coverage)
	m.seedCoverage.Add(in.SeedCoverage)
	for _, seed := range in.Seeds {
		m.seeds = append(m.seeds, seed.Input)
		m.seedNames[keyOf(seed.Input)] = seed.Name
	}
	for _, state := range in.States {
		m.machine.states[state.ID] = &state
	}
	for _, t := range in.Transitions {
		m.machine.arcs[arc{t.From, t.To}] = t.FromSeed
	}
	for id, saved := range in.Entries {
		e := saved.Entry
		if e == nil || e.ID != id || slices.ContainsFunc(e.States, func(id schemas.StateID) bool { return m.machine.states[id] == nil }) {
			return errEntry
		}
		e.key, e.newEdge, e.newState, e.wins, e.nextCycle = keyOf(e.Input), saved.NewEdge, saved.NewState, saved.Wins, saved.NextCycle
		c.append(e)
	}
	for f, holder := range in.Champions {
		c.cheapest[f] = champion{c.entry(holder.Entry), holder.Cost}
		if c.cheapest[f].entry == nil {
			return errEntry
		}
	}
	m.jobs.last, m.jobs.excused = in.LastJob, in.Excused
	maps.Copy(m.jobs.accounts, in.Accounts)
	for _, a := range in.Accounts {
		m.jobs.owed += a.Owed
	}
	m.imports.items, m.candidates.items = in.Imports, in.Candidates
	for _, w := range slices.Concat(in.Imports, in.Candidates) {
		w.key = keyOf(w.Input)
	}
	if slices.ContainsFunc(in.Candidates, func(w *waiting) bool { return w.Sequence == nil }) {
		return errEntry
	}
	return nil
}
