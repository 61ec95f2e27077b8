package campaign

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"statewalk/analyzer"
	"statewalk/executor"
	"statewalk/internal/bus"
	"statewalk/internal/folder"
	"statewalk/internal/history"
	"statewalk/internal/status"
	"statewalk/internal/text"
	"statewalk/scheduler"
	"statewalk/schemas"
)

const (
	// drainTime bounds how long a stopping session analyzes what is still in the
	// log. The next session does the rest.
	drainTime = 3 * time.Second
	// statelessAfter is how many executions may show one state before the user is warned.
	statelessAfter = 200
)

// A session is the stages at work. Each is a loop that reads the log and writes to it.
type session struct {
	options    Options
	log        *bus.Bus
	server     *executor.Server
	keeper     *keeper
	projection *folder.Projection
	// start is the position of the session's Campaign event.
	start schemas.Position
	stop  context.CancelFunc

	analyzer            *analyzer.Analyzer
	analyzed, projected schemas.Position
	warnedStateless     bool
	warnedTruncated     bool

	damageMu sync.Mutex
	// damaged holds the events that the status counts as set aside, or soon will.
	damaged     map[schemas.Position]bool
	warnDamaged func(*schemas.SetAside)
}

func (s *session) run(fuzzing context.Context) error {
	// Stopping must not cut a stage off between the events of one step.
	lasting := context.WithoutCancel(fuzzing)
	if err := s.restore(lasting); err != nil {
		return err
	}
	if err := s.keeper.inspect(lasting); err != nil {
		return errors.Join(err, s.conclude(lasting))
	}
	finishArchiving := s.keeper.archive(lasting, s.setAside)
	if s.options.Duration > 0 {
		defer time.AfterFunc(s.options.Duration, s.stop).Stop()
	}
	var stages errgroup.Group
	for _, stage := range []func(ctx, lasting context.Context) error{s.schedule, s.execute, s.analyze, s.project, s.report, s.keeper.guard} {
		stages.Go(func() error {
			defer s.stop()
			if err := stage(fuzzing, lasting); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		})
	}
	err := stages.Wait()
	if err == nil {
		err = s.drain(lasting)
	}
	finishArchiving()
	return errors.Join(err, s.conclude(lasting))
}

// conclude brings the folder's files up to the end of the log.
func (s *session) conclude(ctx context.Context) error {
	_, err := s.log.Read(ctx, s.projected, s.projection.Kinds(), s.apply)
	return errors.Join(err, s.projection.Flush(time.Now(), err != nil))
}

func (s *session) restore(ctx context.Context) error {
	s.analyzer = analyzer.New()
	if _, err := s.log.Read(ctx, 0, analyzer.Kinds(), s.analyzer.Restore); err != nil {
		return err
	}
	s.analyzed, s.damaged = s.analyzer.Resume(), map[schemas.Position]bool{}
	s.warnDamaged = history.WarnDamaged(s.options.Notify)
	s.keeper.needed.Store(uint64(s.analyzed))
	_, err := s.log.Read(ctx, 0, s.projection.Kinds(), s.apply)
	return err
}

func (s *session) publish(ctx context.Context, event schemas.Event) error {
	_, err := s.log.Publish(ctx, event)
	return err
}

func (s *session) schedule(ctx, lasting context.Context) error {
	policy := scheduler.New()
	next, err := s.log.Read(ctx, 0, scheduler.Kinds(), func(record schemas.Record) error {
		policy.Apply(record)
		return nil
	})
	if err != nil {
		return err
	}
	emit := func() error {
		for job := policy.Next(); job != nil; job = policy.Next() {
			if err := s.publish(lasting, job); err != nil {
				return err
			}
		}
		if policy.Barren() {
			return errors.New("nothing to fuzz: every seed crashed or hung the server when it was run again; look at one with `statewalk run`")
		}
		return nil
	}
	if err := emit(); err != nil {
		return err
	}
	return s.log.Follow(ctx, next, scheduler.Kinds(), func(record schemas.Record) error {
		policy.Apply(record)
		return emit()
	})
}

func (s *session) execute(ctx, lasting context.Context) error {
	runner := executor.New(s.server, func(event schemas.Event) error { return s.publish(lasting, event) })
	if _, err := s.log.Read(ctx, 0, executor.Kinds(), func(record schemas.Record) error {
		runner.Apply(record)
		return nil
	}); err != nil {
		return err
	}
	// Jobs that an earlier session left open are emitted again by the scheduler.
	return s.log.Follow(ctx, s.start, []schemas.Kind{schemas.KindJob, schemas.KindSampling}, func(record schemas.Record) error {
		runner.Apply(record)
		if job, ok := record.Event.(*schemas.Job); ok && ctx.Err() == nil {
			return runner.Run(job)
		}
		return ctx.Err()
	})
}

func analyzerInput() []schemas.Kind {
	return []schemas.Kind{schemas.KindExecution, schemas.KindJobDone}
}

func (s *session) analyze(ctx, lasting context.Context) error {
	return s.log.Follow(ctx, s.analyzed, analyzerInput(), func(record schemas.Record) error { return s.analyzeOne(lasting, record) })
}

func (s *session) analyzeOne(ctx context.Context, record schemas.Record) error {
	if aside, ok := record.Event.(*schemas.SetAside); ok {
		if err := s.setAside(ctx, aside); err != nil {
			return err
		}
	}
	events, err := s.analyzer.Analyze(record)
	if err != nil {
		s.options.Notify("an execution's snapshots are unusable, so it gets no states: " + err.Error())
	}
	for _, event := range events {
		if err := s.publish(ctx, event); err != nil {
			return err
		}
	}
	s.analyzed = record.Position + 1
	s.keeper.needed.Store(uint64(s.analyzer.Resume()))
	return nil
}

// setAside has a damaged event counted, if the status does not know of it.
func (s *session) setAside(ctx context.Context, aside *schemas.SetAside) error {
	if !s.noteDamage(aside) {
		return nil
	}
	return s.publish(ctx, aside)
}

// noteDamage tells the user of each damaged event once a session, and reports whether it has now.
func (s *session) noteDamage(aside *schemas.SetAside) bool {
	s.damageMu.Lock()
	defer s.damageMu.Unlock()
	if s.damaged[aside.Position] {
		return false
	}
	s.damaged[aside.Position] = true
	s.warnDamaged(aside)
	return true
}

// drain gives the last executions their states, so that their discoveries are in the folder.
func (s *session) drain(lasting context.Context) error {
	ctx, cancel := context.WithTimeout(lasting, drainTime)
	defer cancel()
	_, err := s.log.Read(ctx, s.analyzed, analyzerInput(), func(record schemas.Record) error { return s.analyzeOne(lasting, record) })
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (s *session) project(ctx, _ context.Context) error {
	return s.log.Follow(ctx, s.projected, s.projection.Kinds(), s.apply)
}

func (s *session) apply(record schemas.Record) error {
	known := len(s.projection.Findings())
	if err := s.projection.Apply(record); err != nil {
		return err
	}
	s.projected = record.Position + 1
	if aside, ok := record.Event.(*schemas.SetAside); ok {
		s.noteDamage(aside)
	}
	for _, finding := range s.projection.Findings()[known:] {
		if record.Position > s.start {
			s.options.Notify("found: " + text.Escape([]byte(finding.Title)))
		}
		if s.options.UntilCrash && finding.Outcome == schemas.OutcomeCrash {
			s.stop()
		}
	}
	return nil
}

func (s *session) report(ctx, _ context.Context) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		if err := s.projection.Flush(time.Now(), true); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			s.warn(s.projection.Status(), 0)
			return nil
		case <-ticker.C:
			now := s.projection.Status()
			s.warn(now, statelessAfter)
			s.options.Progress(now)
		}
	}
}

func (s *session) warn(now status.Status, executions int64) {
	if !s.warnedStateless && now.Corpus > 0 && now.States <= 1 && now.Executions > executions {
		s.warnedStateless = true
		s.options.Notify("warning: the server has shown at most one state so far, so it is fuzzed on coverage alone; " +
			"seeds with longer conversations may show more")
	}
	if !s.warnedTruncated && now.TruncatedTraces > 0 {
		s.warnedTruncated = true
		s.options.Notify("warning: snapshots leave out some memory (the limits are 16 MiB in all and 4 MiB for one object); " +
			"state that is kept there goes unseen")
	}
}
