package ui

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"statewalk/internal/explain"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/history"
	"statewalk/internal/tool/replay"
	"statewalk/internal/wait"
	"statewalk/schemas"
)

// A sweeper keeps a sweep fairly recent, in the background.
type sweeper struct {
	choice SweepChoice
	// result is the last one that succeeded. failure is set if the last attempt, which began at tried, did not.
	result  *replay.Sweep
	failure error
	tried   logPoint

	// running is nil unless an attempt is under way. When that ends, it sends a function that records
	// the outcome, or, if it was cancelled, nothing.
	running chan func()
	percent atomic.Int64
}

type logPoint struct {
	inference schemas.InferenceID
	position  schemas.Position
}

// due waits for a running campaign's log to double, so that all sweeps together cost twice the last.
func (s *sweeper) due(now *fold.Campaign, running bool) bool {
	switch {
	case s.choice.Off || s.running != nil || len(now.Scheduler.Model().Transitions()) == 0:
		return false
	case running && now.Current.ID == s.tried.inference:
		return now.Position() >= 2*s.tried.position
	}
	return now.Position() != s.tried.position
}

// start begins an attempt, which uses h. Before h is closed, the caller must end ctx and call collect(true).
func (s *sweeper) start(ctx context.Context, h *history.History, now *fold.Campaign, running bool) {
	own := h.Fork()
	at := logPoint{now.Current.ID, now.Position()}
	outcome := make(chan func(), 1)
	method := explain.InferenceOf(now).Method
	log := replay.Log(own)
	if running {
		log = pacedLog{own}
	}
	s.running = outcome
	s.percent.Store(0)
	go func() {
		defer close(outcome)
		result, err := s.choice.run(ctx, log, method, func(done, total schemas.Position) { s.percent.Store(int64(100 * done / max(total, 1))) })
		own.Disconnect()
		if ctx.Err() != nil {
			return
		}
		outcome <- func() {
			s.tried, s.failure = at, err
			if err == nil {
				s.result = result
			}
		}
	}()
}

// collect takes the outcome of the attempt under way, if that has ended or block is set.
func (s *sweeper) collect(block bool) {
	if s.running == nil || !block && len(s.running) == 0 {
		return
	}
	if take := <-s.running; take != nil {
		take()
	}
	s.running = nil
}

// retry makes a sweep due after a failure, whose cause may have passed.
func (s *sweeper) retry() {
	if s.failure != nil {
		s.tried, s.failure = logPoint{}, nil
	}
}

func (s *sweeper) note() string {
	if s.running != nil {
		return fmt.Sprintf("Replaying the log with other radii: %d%%", s.percent.Load())
	}
	return sweepNote(s.choice, s.failure)
}

// A pacedLog is read a quarter of the time, to leave the fuzzer its processors and its log.
type pacedLog struct{ replay.Log }

func (l pacedLog) Read(ctx context.Context, from, through schemas.Position, visit func(schemas.Stored) error) error {
	const length = 100 * time.Millisecond
	pause := deadlineIn(length)
	return l.Log.Read(ctx, from, through, func(stored schemas.Stored) error {
		if pause.passed() {
			if err := wait.Sleep(ctx, 3*length); err != nil {
				return err
			}
			pause = deadlineIn(length)
		}
		return visit(stored)
	})
}
