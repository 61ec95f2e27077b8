package ui

import (
	"context"
	"reflect"
	"slices"

	"statewalk/internal/tool/replay"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// The default radii reach to where most states of each method have merged.
const (
	LearnedSweep = "0:300:15"
	PaperSweep   = "0:100:5"
)

// A SweepChoice says which radii the slider gets. Its zero value is the default for the campaign's method.
type SweepChoice struct {
	Off      bool
	Epsilons []int
}

// ParseSweep reads FROM:TO:STEP or off. An empty text is the default.
func ParseSweep(text string) (choice SweepChoice, err error) {
	choice.Off = text == "off"
	if !choice.Off && text != "" {
		choice.Epsilons, err = replay.ParseSweep(text)
	}
	return choice, err
}

func (c SweepChoice) run(ctx context.Context, log replay.Log, method string, progress func(done, total schemas.Position)) (*replay.Sweep, error) {
	if c.Epsilons == nil {
		radii := PaperSweep
		if method == schemas.MethodLearned {
			radii = LearnedSweep
		}
		c.Epsilons, _ = replay.ParseSweep(radii) // Both are well formed.
	}
	// The page's figures count the damaged events.
	sweep, err := replay.Source{Log: log, Progress: progress, Damaged: func(*schemas.SetAside) {}}.Sweep(ctx, c.Epsilons)
	if err != nil {
		return nil, err
	}
	return &sweep, nil
}

// describeSweep begins with the largest radius, so that it is the largest machines that find no room.
func describeSweep(sweep *replay.Sweep, corpus []*scheduler.Entry, cache *replyCache) *sweepDoc {
	doc := &sweepDoc{Executions: sweep.Executions, Recommended: sweep.Epsilon, Reason: sweep.Reason, Radii: make([]radius, len(sweep.Rows))}
	builder := newMachineSetBuilder(sweep.Rows[0].Machine)
	for i, row := range slices.Backward(sweep.Rows) {
		doc.Radii[i] = radius{Epsilon: row.Epsilon, States: len(row.Machine.States) - 1, Transitions: len(row.Machine.Transitions), Agreement: row.Agreement}
		if i+1 < len(sweep.Rows) && reflect.DeepEqual(row.Machine, sweep.Rows[i+1].Machine) {
			doc.Radii[i].Machine = doc.Radii[i+1].Machine
		} else {
			paths := entryPaths{}
			for entry, states := range row.Paths {
				paths[entry.ID] = states
			}
			doc.Radii[i].Machine = builder.add(row.Machine, paths, false)
		}
	}
	doc.MachineSet = builder.finish(corpus, cache)
	return doc
}
