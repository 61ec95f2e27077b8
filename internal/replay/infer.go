package replay

import (
	"context"
	"errors"
	"slices"
	"time"

	"statewalk/analyzer"
	"statewalk/internal/folder"
	"statewalk/schemas"
)

// pathsBytes is about the size of one stored event.
const pathsBytes = 1 << 20

// errNothing is the error of a log that gives a new inference nothing to go by.
var errNothing = errors.New("the campaign has no analysed executions of its current server build yet")

// observe shows take the turns of the server's latest build. Its other builds'
// memory has nothing in common with that. It returns the build.
func (s Source) observe(ctx context.Context, take func(turn, *analyzer.Observation) error) (build string, damaged int, err error) {
	sessions, err := s.Log.Sessions(ctx)
	if err != nil {
		return "", 0, err
	}
	var first schemas.InferenceID
	for _, session := range sessions {
		if session.Build != build {
			build, first = session.Build, session.Inference
		}
	}
	// The scheduler keeps the executions that await their turn few.
	waiting := map[schemas.Position]*analyzer.Observation{}
	taken := false
	damaged, err = s.walk(ctx, func(it item) error {
		if it.observation != nil {
			waiting[it.Position] = it.observation
		}
		return nil
	}, func(t turn) error {
		observation := waiting[t.live.Source]
		if delete(waiting, t.live.Source); observation == nil || t.live.Run.Inference < first {
			return nil
		}
		taken = true
		return take(t, observation)
	})
	if err == nil && !taken {
		err = errNothing
	}
	return build, damaged, err
}

// Infer assigns states with a radius that never changes, and stores the result under a name.
func (s Source) Infer(ctx context.Context, epsilon int, replays folder.Replays, name string) (summary Summary, err error) {
	draft, err := replays.Begin(name)
	if err != nil {
		return summary, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	classifier, result := analyzer.NewClassifier(epsilon), schemas.Replay{Method: analyzer.Method, Epsilon: epsilon}
	var corpus machine
	var paths schemas.Paths
	var size int
	result.Build, summary.DamagedEvents, err = s.observe(ctx, func(t turn, observation *analyzer.Observation) error {
		states, added := classifier.Classify(observation)
		for _, state := range added {
			result.States = append(result.States, schemas.ReplayState{Digest: state.Digest, Sighting: t.sighting, Message: state.Message})
		}
		corpus.learn(t.entry, states)
		result.Through = t.live.Source
		if summary.Executions++; !slices.Equal(states, t.live.States) {
			summary.SequencesChanged++
		}
		messages := t.live.Run.Input[:min(len(states)-1, len(t.live.Run.Input))]
		paths.Paths = append(paths.Paths, schemas.Path{Sighting: t.sighting, Outcome: t.live.Run.Outcome, States: states, Messages: messages})
		const stepBytes = 32
		if size += messages.Size() + stepBytes*len(states); size < pathsBytes {
			return nil
		}
		defer func() { paths.Paths, size = nil, 0 }()
		return draft.Add(&paths)
	})
	if err == nil {
		err = draft.Add(&paths)
	}
	if err != nil {
		return summary, err
	}
	summary.Inference, summary.Epsilon, summary.StatesSeen, summary.Graph = name, epsilon, len(result.States), replays.Graph(name)
	summary.States, summary.Transitions = corpus.size()
	return summary, draft.Finish(result, corpus.render(), time.Now())
}
