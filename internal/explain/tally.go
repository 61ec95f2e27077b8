package explain

import (
	"slices"

	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

// Of returns the Machine of a campaign's latest inference. It takes one pass over the corpus.
func Of(t *fold.Campaign) *Machine {
	model := t.Scheduler.Model()
	var routes []Route
	for _, entry := range model.Corpus() {
		routes = append(routes, Route{entry, entry.States})
	}
	m := New(InferenceOf(t), routes)
	// The model also knows of an entry that was given as a seed after it had been found.
	for _, state := range model.States() {
		if i, found := m.index(state.ID); found {
			m.States[i].State = state
		}
	}
	for _, transition := range model.Transitions() {
		if i, found := slices.BinarySearchFunc(m.Transitions, transition, compareEnds); found {
			m.Transitions[i].Transition = transition
		}
	}
	return m
}

// InferenceOf returns a campaign's latest inference. Of repeated events, the first counts.
func InferenceOf(t *fold.Campaign) Inference {
	inference := Inference{ID: t.Current.ID, Meanings: map[schemas.StateID]schemas.Meaning{}}
	if t.Compacted.Campaign != nil {
		inference.Method = t.Compacted.Campaign.Settings.Method
	}
	calibrated := false
	for _, record := range t.Compacted.Records {
		switch event := record.Event.(type) {
		case *schemas.Calibration:
			if event.Inference == inference.ID && !calibrated {
				calibrated = true
				inference.calibrate(event)
			}
		case *schemas.StateAdded:
			if _, known := inference.Meanings[event.State]; event.Inference == inference.ID && !known {
				inference.Meanings[event.State] = event.Meaning
			}
		}
	}
	return inference
}

func (i *Inference) calibrate(event *schemas.Calibration) {
	i.Method, i.Learned = event.Method, event.Learned
	if event.Adopted == nil {
		return
	}
	if i.Learned == nil {
		i.Learned = event.Adopted.Learned
	}
	for n := range event.Adopted.Digests {
		var meaning schemas.Meaning
		if n < len(event.Adopted.Meanings) {
			meaning = event.Adopted.Meanings[n]
		}
		i.Meanings[schemas.StateID(n+1)] = meaning
	}
}
