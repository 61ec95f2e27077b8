package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"statewalk/internal/log/bus"
	"statewalk/schemas"
)

// never is the wait for something that did not happen.
const never time.Duration = math.MaxInt64

// A step is a piece of work, by the times at which the log stored its cause and its result.
type step struct{ asked, done time.Time }

// steps are in the order of their results.
type steps []step

// resumed is how long it took until a step was both asked and done between two times.
func (s steps) resumed(from, to time.Time) time.Duration {
	for _, each := range s {
		if each.asked.After(from) && each.done.Before(to) {
			return each.done.Sub(from)
		}
	}
	return never
}

func (s steps) longestPause(from, to time.Time) (longest time.Duration) {
	for _, each := range s {
		if each.done.After(from) && each.done.Before(to) {
			longest = max(longest, each.done.Sub(from))
			from = each.done
		}
	}
	return max(longest, to.Sub(from))
}

// progress takes both jobs and sequences, so that it needs a scheduler, an
// executor and an analyzer. It comes from the log, to which only a majority can add.
type progress struct{ jobs, sequences steps }

func readProgress(ctx context.Context, log *bus.Log) (p progress, err error) {
	jobs, executions := map[schemas.JobID]time.Time{}, map[schemas.Position]time.Time{}
	kinds := []schemas.Kind{schemas.KindJob, schemas.KindJobDone, schemas.KindExecution, schemas.KindStateSequence}
	_, err = log.Read(ctx, 0, kinds, func(record schemas.Record) error {
		switch e := record.Event.(type) {
		case *schemas.Job:
			jobs[e.ID] = record.Time
		case *schemas.JobDone:
			if e.Executions > 0 {
				p.jobs = append(p.jobs, step{jobs[e.Job], record.Time})
			}
		case *schemas.Execution:
			executions[record.Position] = record.Time
		case *schemas.StateSequence:
			p.sequences = append(p.sequences, step{executions[e.Source], record.Time})
		}
		return nil
	})
	return p, err
}

func (p progress) resumed(from, to time.Time) time.Duration {
	return max(p.jobs.resumed(from, to), p.sequences.resumed(from, to))
}

func (p progress) longestPause(from, to time.Time) time.Duration {
	return max(p.jobs.longestPause(from, to), p.sequences.longestPause(from, to))
}

// An outcome is what an episode did to progress.
type outcome struct {
	*episode
	// afterCut and afterHealing are the times until progress, and pause the longest without any while the links were cut.
	afterCut, pause, afterHealing time.Duration
}

func (p progress) judge(episodes []*episode, ended time.Time) (outcomes []outcome) {
	for i, e := range episodes {
		next := ended
		if i+1 < len(episodes) {
			next = episodes[i+1].cut
		}
		outcomes = append(outcomes, outcome{e, p.resumed(e.cut, e.healed), p.longestPause(e.cut, e.healed), p.resumed(e.healed, next)})
	}
	return outcomes
}

func (o outcome) check() error {
	name := fmt.Sprintf("%s, at %s", o.what, o.cut.Format(time.TimeOnly))
	switch hasMajority := o.shape != allApart; {
	case !hasMajority && o.afterCut != never:
		return fmt.Errorf("%s: the log grew without a majority", name)
	case hasMajority && o.length >= medium && (o.afterCut == never || o.pause >= medium):
		return fmt.Errorf("%s: the majority did not keep fuzzing; it paused for %s", name, seconds(o.pause))
	case o.afterHealing == never:
		return fmt.Errorf("%s: fuzzing did not resume after the healing", name)
	}
	return nil
}
