// Package inspect runs given inputs and shows what happened: `statewalk run`.
package inspect

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"statewalk/analyzer"
	"statewalk/executor"
	"statewalk/internal/folder"
	"statewalk/internal/seeds"
	"statewalk/schemas"
)

// Options say what to run.
type Options struct {
	// Paths are input files, or folders of them.
	Paths  []string
	Server executor.Options
	// Runs is how often each input is run. The first CalibrationRuns calibrate ε.
	Runs int
}

// A Result is what one input did.
type Result struct {
	Path   string
	Input  schemas.Input
	Replay *executor.Replay
	// States is StartState and then one state for each message. Messages that
	// were never delivered repeat the last state.
	States []schemas.StateID
	// Runs counts the input's runs, and Agreeing those that ended like Replay.
	Runs, Agreeing int
	// UnstableEdges had different hit counts in different runs.
	UnstableEdges int
}

// A Report is what all inputs did.
type Report struct {
	Results []*Result
	Epsilon int
	// Edges is the number that any input covered, and UnstableEdges the number
	// that were unstable for any.
	Edges, UnstableEdges int
}

// Failed reports whether any input crashed or hung the server.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Results, func(result *Result) bool { return result.Replay.Finding != nil })
}

// Run runs the inputs, and gives their states IDs that they share.
func Run(ctx context.Context, o Options) (*Report, error) {
	report := &Report{}
	var inputs []schemas.Input
	for _, path := range o.Paths {
		results, err := load(path, o.Server.Notify)
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			report.Results, inputs = append(report.Results, result), append(inputs, result.Input)
		}
	}
	o.Server.Hidden = append(o.Server.Hidden, folder.Near(o.Server.Dir, o.Paths...)...)
	server, err := executor.Open(ctx, o.Server)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	if err := server.ChooseTransport(inputs); err != nil {
		return nil, err
	}

	i := &inspection{server: server, analyzer: analyzer.New(), report: report}
	for step, result := range report.Results {
		if err := i.run(step, result, o.Runs); err != nil {
			return nil, fmt.Errorf("%s: %w", result.Path, err)
		}
	}
	report.Edges, report.UnstableEdges = i.covered.Edges(), i.unstable.Edges()
	return report, i.analyze(&schemas.JobDone{Job: job, Inference: inference, Task: schemas.TaskCalibrate})
}

func load(path string, notify func(string)) ([]*Result, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		input, err := seeds.ReadFile(path)
		return []*Result{{Path: path, Input: input}}, err
	}
	found, warnings, err := seeds.Load(path)
	for _, warning := range warnings {
		notify(warning)
	}
	results := make([]*Result, len(found))
	for i, seed := range found {
		results[i] = &Result{Path: filepath.Join(strings.TrimSuffix(path, "/"), seed.Name), Input: seed.Input}
	}
	return results, err
}

// To the analyzer, the inputs are the seeds of a campaign's first job.
const job, inference = 1, 1

type inspection struct {
	server            *executor.Server
	analyzer          *analyzer.Analyzer
	position          schemas.Position
	report            *Report
	covered, unstable schemas.CoverageSet
}

func (i *inspection) run(step int, result *Result, runs int) error {
	hits := map[schemas.Hit]int{}
	outcomes := map[schemas.Outcome]int{}
	for repeat := range runs {
		replay, err := i.server.Replay(result.Input)
		if err != nil {
			return err
		}
		execution := *replay.Execution
		run := &execution.Run
		result.Runs++
		outcomes[run.Outcome]++
		// A crash that shows in only some runs is what the user has come to see.
		if result.Replay == nil || result.Replay.Finding == nil && run.Outcome == schemas.OutcomeCrash {
			result.Replay, replay.Execution.Trace = replay, schemas.Trace{}
		}
		if repeat < schemas.CalibrationRuns {
			run.ID, run.Inference = schemas.ExecutionID{Job: job, Step: step, Repeat: repeat}, inference
			run.Task, run.Reason = schemas.TaskCalibrate, schemas.ReasonRequested
			if err := i.analyze(&execution); err != nil {
				return err
			}
		}
		i.covered.Add(run.Coverage)
		for _, hit := range run.Coverage {
			hits[hit]++
		}
		// Each run of a hang takes the whole time-out.
		if run.Outcome == schemas.OutcomeHang && repeat == 0 {
			break
		}
	}
	result.Agreeing = outcomes[result.Replay.Execution.Run.Outcome]
	var unstable schemas.CoverageSet
	for hit, count := range hits {
		if count != result.Runs {
			unstable.Add(schemas.Coverage{hit})
			i.unstable.Add(schemas.Coverage{hit})
		}
	}
	result.UnstableEdges = unstable.Edges()
	return nil
}

func (i *inspection) analyze(event schemas.Event) error {
	i.position++
	events, err := i.analyzer.Analyze(schemas.Record{Position: i.position, Event: event})
	for _, event := range events {
		switch event := event.(type) {
		case *schemas.Calibration:
			i.report.Epsilon = event.Epsilon
		case *schemas.StateSequence:
			if id := event.Run.ID; id.Repeat == 0 {
				result := i.report.Results[id.Step]
				for result.States = event.States; len(result.States) <= len(result.Input); {
					result.States = append(result.States, result.States[len(result.States)-1])
				}
			}
		}
	}
	return err
}
