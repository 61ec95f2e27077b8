package replay

import (
	"context"
	"fmt"
	"slices"

	"statewalk/analyzer"
	"statewalk/archiver"
	"statewalk/schemas"
)

// A verifier is a new analyzer that is given the executions, and none of the old one's results.
type verifier struct {
	analyzer *analyzer.Analyzer
	live     schemas.InferenceID
	// soFar holds each inference's figures as of the last execution analysed.
	soFar    map[schemas.InferenceID]figures
	computed waiting[computed]
	machine  machine
	summary  Summary
}

type figures struct{ epsilon, states int }

type computed struct {
	states []schemas.StateID
	figures
}

// Verify computes every state ID and every ε again, as the campaign did, and
// compares them with the log's.
func (s Source) Verify(ctx context.Context) (Summary, error) {
	v := &verifier{analyzer: analyzer.New(), soFar: map[schemas.InferenceID]figures{}}
	damaged, err := s.walk(ctx, v.see, v.take)
	v.summary.Inference, v.summary.DamagedEvents = archiver.LiveInference, damaged
	v.summary.States, v.summary.Transitions = v.machine.size()
	return v.summary, err
}

func (v *verifier) see(it item) error {
	// A malformed trace gave the campaign the same error, and the same sequence.
	var events []schemas.Event
	switch event := it.Event.(type) {
	case *schemas.Campaign:
		if event.Inference != v.live {
			v.live, v.machine = event.Inference, machine{}
			v.summary.Epsilon, v.summary.StatesSeen = 0, 0
		}
		return v.analyzer.Restore(it.Record)
	case *schemas.Calibration:
		if event.Method != analyzer.Method {
			return fmt.Errorf("the campaign infers states by the unknown method %.40q; upgrade statewalk", event.Method)
		}
		// This does nothing, unless the event that ended the calibration is damaged.
		events, _ = v.analyzer.Analyze(schemas.Record{Event: &schemas.JobDone{Inference: event.Inference, Task: schemas.TaskCalibrate}})
	case *schemas.Execution:
		events, _ = v.analyzer.Accept(it.observation)
	case *schemas.JobDone:
		events, _ = v.analyzer.Analyze(it.Record)
	}
	for _, event := range events {
		v.note(event)
	}
	return nil
}

func (v *verifier) note(event schemas.Event) {
	switch e := event.(type) {
	case *schemas.Calibration:
		opening := figures{epsilon: e.Epsilon}
		if e.Adopted != nil {
			opening.states = len(e.Adopted.Digests)
		}
		v.soFar[e.Inference] = opening
	case *schemas.EpsilonChanged:
		v.soFar[e.Inference] = figures{e.Epsilon, v.soFar[e.Inference].states}
	case *schemas.StateAdded:
		v.soFar[e.Inference] = figures{v.soFar[e.Inference].epsilon, int(e.State)}
	case *schemas.StateSequence:
		v.computed.add(e.Source, computed{e.States, v.soFar[e.Run.Inference]})
	}
}

func (v *verifier) take(t turn) error {
	result, ok := v.computed.take(t.live.Source)
	if !ok {
		return nil
	}
	v.summary.Executions++
	if !slices.Equal(result.states, t.live.States) {
		v.summary.SequencesChanged++
	}
	if t.live.Run.Inference >= v.live {
		v.summary.Epsilon, v.summary.StatesSeen = result.epsilon, result.figures.states
		v.machine.learn(t.entry, result.states)
	}
	return nil
}
