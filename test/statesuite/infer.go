package statesuite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"statewalk/internal/campaign"
	"statewalk/internal/folder"
	"statewalk/internal/log/status"
	"statewalk/internal/seeds"
	"statewalk/internal/tool/inspect"
	"statewalk/schemas"
)

// An Outcome sets the truth against one method's states, and against the reply codes of the same inputs.
type Outcome struct{ States, Codes Confusion }

// add takes each delivered message that the oracle knows of. states starts with StartState.
func (o *Outcome) add(run *schemas.Run, states []schemas.StateID, steps []step) {
	for i := 1; i < min(len(steps), len(states), run.Delivered+1); i++ {
		o.States.Add(steps[i].state, fmt.Sprint(states[i]), run.Input[:i])
		o.Codes.Add(steps[i].state, steps[i].code, run.Input[:i])
	}
}

// Run infers the states of all Inputs, as `statewalk run --runs 1 --reset fork --inference method` does.
func (s *Server) Run(ctx context.Context, method string) (*Outcome, error) {
	paths := []string{s.path(inputsFolder)}
	given, err := seeds.Options{}.Inputs(paths, func(string) {})
	if err != nil {
		return nil, err
	}
	report, err := inspect.Run(ctx, s.options(), given, paths, 1, method)
	if err != nil {
		return nil, err
	}
	var inputs []schemas.Input
	for _, result := range report.Results {
		inputs = append(inputs, result.Input)
	}
	truths, err := s.consult(ctx, inputs)
	if err != nil {
		return nil, err
	}
	outcome := new(Outcome)
	for i, result := range report.Results {
		if err := s.agree(result, truths[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", result.Path, err)
		}
		outcome.add(&result.Replay.Execution.Run, result.States, truths[i])
	}
	return outcome, nil
}

// agree checks that the oracle had the same conversation as the server.
func (s *Server) agree(result *inspect.Result, steps []step) error {
	if finding := result.Replay.Finding; finding != nil {
		return fmt.Errorf("the server has a bug: %s", finding.Title)
	}
	replies := result.Replay.Execution.Replies
	if len(replies) < len(steps) {
		return fmt.Errorf("the server took %d messages, and the oracle %d", len(replies)-1, len(steps)-1)
	}
	for i, step := range steps {
		if code := s.code(replies[i]); code != step.code {
			return fmt.Errorf("the server answered message %d with %s, and the oracle with %s", i, code, step.code)
		}
	}
	return nil
}

// Fuzz runs a campaign from the Seeds alone, as `statewalk fuzz --time duration --inference method` does.
// It judges the states that the last inference gave to the inputs that it saw, each input once.
func (s *Server) Fuzz(ctx context.Context, method string, duration time.Duration) (*Outcome, error) {
	dir := s.path("campaign-" + method)
	ended, err := campaign.Run(ctx, campaign.Options{
		Output: dir, Seeds: s.path(seedsFolder), Server: s.options(), NoArchive: true, Workers: 1, Duration: duration,
		Settings: schemas.Settings{
			RandomSeed: randomSeed, StateSelection: schemas.SelectFavoured, InputSelection: schemas.SelectFavoured, Method: method,
		},
		Notify: func(string) {}, Progress: func(status.Status) {},
	})
	if err != nil {
		return nil, err
	}
	if len(ended.Findings) > 0 {
		return nil, fmt.Errorf("the server has a bug: see `statewalk findings %s`", dir)
	}
	sequences, err := lastSequences(ctx, dir)
	if err != nil {
		return nil, err
	}
	var inputs []schemas.Input
	for _, sequence := range sequences {
		inputs = append(inputs, sequence.Run.Input)
	}
	truths, err := s.consult(ctx, inputs)
	if err != nil {
		return nil, err
	}
	outcome := new(Outcome)
	for i, sequence := range sequences {
		outcome.add(&sequence.Run, sequence.States, truths[i])
	}
	return outcome, nil
}

// lastSequences returns the first sequence of each input, in the last inference that has any.
func lastSequences(ctx context.Context, dir string) (sequences []*schemas.StateSequence, err error) {
	visit, err := folder.Open(ctx, dir, func(string) {})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, visit.Close()) }()
	var last schemas.InferenceID
	_, err = visit.Log.Read(ctx, 0, []schemas.Kind{schemas.KindStateSequence}, func(record schemas.Record) error {
		if sequence, ok := record.Event.(*schemas.StateSequence); ok && len(sequence.Run.Input) > 0 {
			sequences, last = append(sequences, sequence), max(last, sequence.Run.Inference)
		}
		return nil
	})
	if err == nil && len(sequences) == 0 {
		err = errors.New("the campaign ended before it gave any input its states: allow it more time")
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(sequences, func(sequence *schemas.StateSequence) bool {
		key := string(seeds.Encode(sequence.Run.Input))
		if sequence.Run.Inference != last || seen[key] {
			return true
		}
		seen[key] = true
		return false
	}), err
}
