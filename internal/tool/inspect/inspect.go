// Package inspect is `statewalk run`: it runs given inputs, and shows their conversations, states and outcomes.
// `statewalk doctor` builds its dry run on it.
//
// It needs no log. inspect.go, which is the file to read first, hands an analyzer the events that the first job of a
// campaign would have caused. So ε is calibrated on the given inputs, and they share one numbering of states, which
// is not that of any campaign.
package inspect

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"statewalk/analyzer"
	"statewalk/executor"
	"statewalk/internal/seeds"
	"statewalk/internal/tool"
	"statewalk/schemas"
)

// Options say what to run.
type Options struct {
	// Paths are input files, or folders of them.
	Paths   []string
	Reading seeds.Options
	Server  executor.Options
	// Runs is how often each input is run. The first CalibrationRuns calibrate ε.
	Runs int
	// Method is that of the inference, or empty for the default.
	Method string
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
	// UnstableReplies and UnstableStates number the messages after which runs differed. The greeting is reply 0.
	UnstableReplies, UnstableStates []int
	// Notes are shown under the messages, which count from 1.
	Notes map[int][]string
}

// A Report is what all inputs did.
type Report struct {
	Results []*Result
	Epsilon int
	// Learned is nil under the paper's method. Meanings[i] is that of state i+1.
	Learned  *schemas.Learned
	Meanings []schemas.Meaning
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
	given, err := o.Reading.Inputs(o.Paths, o.Server.Notify)
	if err != nil {
		return nil, err
	}
	server, err := tool.Open(ctx, o.Server, given, o.Paths...)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	inspection, err := Inspect(server, given, o.Runs, o.Method)
	if err != nil {
		return nil, err
	}
	return inspection.Report, nil
}

// To the analyzer, the inputs are the seeds of a campaign's first job, and what is tried later belongs to the second.
const (
	inference              = 1
	calibrationJob, tryJob = 1, 2
)

// variantTime bounds the runs of the inputs' variants. Most servers need less.
const variantTime = 10 * time.Second

// An Inspection has learned the states of some inputs, and can try others in the same terms.
type Inspection struct {
	Report *Report

	server            *executor.Server
	method            string
	analyzer          *analyzer.Analyzer
	position          schemas.Position
	covered, unstable schemas.CoverageSet
	// results has those of the Report, and then the one that is being tried.
	results []*Result
}

// Inspect runs each input the given number of times.
func Inspect(server *executor.Server, inputs []schemas.Seed, runs int, method string) (*Inspection, error) {
	i := &Inspection{server: server, method: cmp.Or(method, schemas.MethodLearned), analyzer: analyzer.New(), Report: &Report{}}
	for step, each := range inputs {
		i.results = append(i.results, &Result{Path: each.Name, Input: each.Input})
		if err := i.run(step, runs); err != nil {
			return nil, fmt.Errorf("%s: %w", each.Name, err)
		}
	}
	if i.method == schemas.MethodLearned {
		if err := i.runVariants(); err != nil {
			return nil, err
		}
	}
	i.Report.Results = slices.Clone(i.results)
	i.Report.Edges, i.Report.UnstableEdges = i.covered.Edges(), i.unstable.Edges()
	return i, i.analyze(&schemas.JobDone{Job: calibrationJob, Inference: inference, Task: schemas.TaskCalibrate})
}

// runVariants gives the analyzer the server's symbols and runs of variants of the inputs. From those it learns which
// places in memory hold state, and their names.
func (i *Inspection) runVariants() error {
	modules, err := i.server.Symbols()
	for _, module := range modules {
		err = cmp.Or(err, i.analyze(module))
	}
	if err != nil {
		return err
	}
	var survived []schemas.Input
	for _, result := range i.results {
		if result.Replay.Execution.Run.Outcome == schemas.OutcomeOK {
			survived = append(survived, result.Input)
		}
	}
	return i.server.RunVariants(survived, variantTime, func(execution *schemas.Execution, number int) error {
		run := &execution.Run
		run.ID.Job, run.ID.Step = calibrationJob, len(i.results)+number
		run.Inference, run.Task = inference, schemas.TaskCalibrate
		execution.Method = i.method
		return i.analyze(execution)
	})
}

// Try runs an input once. The Report stays as it is.
func (i *Inspection) Try(input schemas.Input) (*Result, error) {
	replay, err := i.server.Replay(input)
	if err != nil {
		return nil, err
	}
	step := len(i.Report.Results)
	result := &Result{Input: input, Replay: replay, Runs: 1, Agreeing: 1}
	i.results = append(i.results[:step], result)
	return result, i.submit(*replay.Execution, schemas.ExecutionID{Job: tryJob, Step: step}, schemas.TaskImport)
}

// run repeats the input number step, and notes what differs between its runs.
func (i *Inspection) run(step, runs int) error {
	result := i.results[step]
	hits := map[schemas.Hit]int{}
	outcomes := map[string]int{}
	for repeat := range runs {
		replay, err := i.server.Replay(result.Input)
		if err != nil {
			return err
		}
		execution := *replay.Execution
		run := &execution.Run
		result.Runs++
		outcomes[replay.Outcome()]++
		if result.Replay != nil {
			result.UnstableReplies = withDifferences(result.UnstableReplies, result.Replay.Execution.Replies, execution.Replies, bytes.Equal)
		}
		// A crash that shows in only some runs is what the user has come to see.
		if result.Replay == nil || result.Replay.Finding == nil && replay.Finding != nil && run.Outcome != schemas.OutcomeHang {
			result.Replay = replay
			replay.Execution.Trace = schemas.Trace{}
		}
		if repeat < schemas.CalibrationRuns {
			if err := i.submit(execution, schemas.ExecutionID{Job: calibrationJob, Step: step, Repeat: repeat}, schemas.TaskCalibrate); err != nil {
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
	result.Agreeing = outcomes[result.Replay.Outcome()]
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

// withDifferences adds to a sorted set the places where a and b differ, or only one has an element.
func withDifferences[T any](places []int, a, b []T, equal func(T, T) bool) []int {
	for at := range max(len(a), len(b)) {
		if at >= min(len(a), len(b)) || !equal(a[at], b[at]) {
			places = append(places, at)
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func (i *Inspection) submit(execution schemas.Execution, id schemas.ExecutionID, task schemas.Task) error {
	run := &execution.Run
	run.ID, run.Inference, run.Task, run.Reason = id, inference, task, schemas.ReasonRequested
	execution.Method = i.method
	return i.analyze(&execution)
}

// analyze gives the analyzer the next event, and takes its answers into the Report.
func (i *Inspection) analyze(event schemas.Event) error {
	i.position++
	events, err := i.analyzer.Analyze(schemas.Record{Position: i.position, Event: event})
	for _, event := range events {
		switch event := event.(type) {
		case *schemas.Calibration:
			i.Report.Epsilon, i.Report.Learned = event.Epsilon, event.Learned
		case *schemas.StateAdded:
			i.Report.Meanings = append(i.Report.Meanings, event.Meaning)
		case *schemas.StateSequence:
			if event.Run.Reason != schemas.ReasonVariant {
				i.results[event.Run.ID.Step].addStates(event.States)
			}
		}
	}
	return err
}

// addStates takes the states of each run in turn.
func (r *Result) addStates(states []schemas.StateID) {
	for len(states) <= len(r.Input) {
		states = append(states, states[len(states)-1])
	}
	if r.States == nil {
		r.States = states
	}
	r.UnstableStates = withDifferences(r.UnstableStates, r.States, states, func(a, b schemas.StateID) bool { return a == b })
}
