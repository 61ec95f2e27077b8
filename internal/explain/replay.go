package explain

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"statewalk/internal/seeds"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// InferenceOfReplay returns a replay's inference, which has no ID.
func InferenceOfReplay(replay *schemas.Replay) Inference {
	inference := Inference{Method: replay.Method, Learned: replay.Learned, Meanings: map[schemas.StateID]schemas.Meaning{}}
	for i, state := range replay.States {
		inference.Meanings[schemas.StateID(i+1)] = state.Meaning
	}
	return inference
}

// OfReplay returns the Machine of a corpus under a stored replay, whose events read visits.
func OfReplay(corpus []*scheduler.Entry, replay *schemas.Replay, read func(visit func(schemas.Stored) error) error) (*Machine, error) {
	// A path names no entry, and has only the messages that were delivered.
	keyOf := func(input schemas.Input) [sha256.Size]byte { return sha256.Sum256(seeds.Encode(input)) }
	waiting := map[[sha256.Size]byte][]*scheduler.Entry{}
	for _, entry := range corpus {
		delivered := entry.Input
		if entry.States != nil {
			delivered = delivered[:entry.Delivered]
		}
		key := keyOf(delivered)
		waiting[key] = append(waiting[key], entry)
	}
	var routes []Route
	err := read(func(stored schemas.Stored) error {
		event, err := stored.Decode()
		if err != nil {
			return fmt.Errorf("read the replay %s: %w; run it again", replay.Name, err)
		}
		if paths, ok := event.(*schemas.Paths); ok {
			for _, path := range slices.DeleteFunc(paths.Paths, func(p schemas.Path) bool { return p.Outcome != schemas.OutcomeOK }) {
				key := keyOf(path.Messages)
				for _, entry := range waiting[key] {
					routes = append(routes, Route{entry, path.States})
				}
				delete(waiting, key)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return New(InferenceOfReplay(replay), routes), nil
}
