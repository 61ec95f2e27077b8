package stage

import (
	"context"
	"errors"
	"time"

	"statewalk/analyzer"
	"statewalk/internal/log/bus"
	"statewalk/schemas"
)

const (
	// learningShare is the inverse of the most of its time that an analyzer spends learning.
	learningShare = 20
	// aheadBytes bounds study.ahead.
	aheadBytes = 64 << 20
)

// A study is what an Analyzer keeps in order to learn and to name.
type study struct {
	// reviser and calibrator are of the inference base.
	base       schemas.InferenceID
	calibrator *analyzer.Calibrator
	reviser    *analyzer.Reviser
	notBefore  time.Time
	// ahead has what the calibrator has seen of executions that still wait for their sequences.
	ahead map[schemas.Position]*analyzer.Observation

	build string
	names *analyzer.Names
}

// rest puts off the next lesson, after one that began at start.
func (s *study) rest(start time.Time) { s.notBefore = start.Add(learningShare * time.Since(start)) }

// namesOf reads a build's symbols when they are first needed.
func (a *Analyzer) namesOf(ctx context.Context, build string) (*analyzer.Names, error) {
	if a.names != nil && a.build == build {
		return a.names, nil
	}
	var modules []*schemas.Symbols
	_, err := a.Log.Read(ctx, 0, []schemas.Kind{schemas.KindSymbols}, func(record schemas.Record) error {
		if module, ok := record.Event.(*schemas.Symbols); ok && module.Build == build {
			modules = append(modules, module)
		}
		return nil
	})
	if err == nil {
		a.build, a.names = build, analyzer.NewNames(modules)
	}
	return a.names, err
}

// calibrationRuns reads them from the log, since other analyzers hold some of them.
func (a *Analyzer) calibrationRuns(ctx context.Context, id schemas.InferenceID) (*analyzer.Calibrator, error) {
	if a.calibrator != nil && a.base == id {
		return a.calibrator, nil
	}
	var from schemas.Position
	opened := false
	_, err := a.Log.Read(ctx, 0, []schemas.Kind{schemas.KindCampaign}, func(record schemas.Record) error {
		if session, ok := record.Event.(*schemas.Campaign); ok && !opened && session.Inference <= id {
			from, opened = record.Position, session.Inference == id
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	calibrator, room := analyzer.NewCalibrator(id), aheadBytes
	a.ahead = map[schemas.Position]*analyzer.Observation{}
	err = a.followUntil(ctx, from, analyzer.CalibratorKinds(), func(record schemas.Record) bool {
		if execution, ok := record.Event.(*schemas.Execution); ok {
			observation := a.observer.Observe(execution, record.Position)
			room -= observation.Size()
			if room >= 0 {
				a.ahead[record.Position] = observation
			}
			return calibrator.Observe(observation)
		}
		return calibrator.See(record.Event)
	})
	if err == nil {
		a.base, a.calibrator, a.reviser = id, calibrator, analyzer.NewReviser(calibrator)
	}
	return calibrator, err
}

// observe does not repeat the calibrator's work, which fuzzing would wait for.
func (a *Analyzer) observe(execution *schemas.Execution, at schemas.Position) *analyzer.Observation {
	if observation := a.ahead[at]; observation != nil {
		delete(a.ahead, at)
		return observation
	}
	if execution.Run.Task != schemas.TaskCalibrate {
		// Other analyzers have had the rest.
		a.ahead = nil
	}
	return a.observer.Observe(execution, at)
}

// learn takes in an execution that has its states, and opens a new inference if that is due.
func (a *Analyzer) learn(ctx, lasting context.Context, observation *analyzer.Observation, of schemas.InferenceID, at time.Time) error {
	standing, _ := a.replica.standing()
	if !standing.Revisable() || of < standing.Base {
		return nil
	}
	if _, err := a.calibrationRuns(ctx, standing.Base); err != nil {
		return err
	}
	a.reviser.Observe(observation, at)
	if !a.reviser.Due(standing) || time.Now().Before(a.notBefore) || a.isEnding() {
		return nil
	}
	names, err := a.namesOf(ctx, standing.Build)
	if err != nil {
		return err
	}
	start := time.Now()
	revision := a.reviser.Revise(standing, names)
	a.rest(start)
	for revision != nil && !a.isEnding() {
		now, last := a.replica.standing()
		if !now.Revisable() || now.Inference != standing.Inference {
			break
		}
		if _, err := a.Log.PublishAfter(lasting, revision, last); err == nil {
			a.Logger.Info("opened an inference with more learned", "inference", revision.Inference, "places", len(revision.Learned.Places))
		} else if !errors.Is(err, bus.ErrConflict) {
			return err
		}
		if err := a.replica.await(ctx, last); err != nil {
			return err
		}
	}
	return nil
}

// isEnding reports that the corpus could not be run again in time.
func (a *Analyzer) isEnding() bool { return a.EndsWithin != nil && a.EndsWithin(a.reviser.Remapping()) }

// namesIn has no symbols for an inference of an earlier build.
func (a *Analyzer) namesIn(ctx context.Context, id schemas.InferenceID) (*analyzer.Names, error) {
	standing, _ := a.replica.standing()
	if id < standing.Base {
		return analyzer.NewNames(nil), nil
	}
	return a.namesOf(ctx, standing.Build)
}
