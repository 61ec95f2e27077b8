package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"statewalk/internal/campaign/stage"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

// Scheduler is active or a standby. The active one also ends a session that has reached a limit.
func Scheduler(ctx context.Context, o Options) error {
	return run(ctx, bus.RoleScheduler, o, func(ctx, lasting context.Context, s *service) error {
		w := &warden{Scheduler: stage.NewScheduler(s.Env, s.name, false), gauges: map[string]prometheus.Gauge{}}
		w.Applied, w.Tick = w.applied, w.tick
		s.setUnready(func() error { return errors.New("it is loading the campaign") })
		if err := w.Load(ctx); err != nil {
			return err
		}
		s.setUnready(s.Log.Trouble)
		if err := w.Run(ctx, lasting); !errors.Is(err, context.Canceled) {
			return err
		}
		return w.Finish(lasting)
	})
}

// A warden watches a campaign for its scheduler.
type warden struct {
	*stage.Scheduler
	gauges map[string]prometheus.Gauge
	// awaited is the position of its last event. It decides nothing until the fold has that.
	awaited schemas.Position
}

func (w *warden) applied(record schemas.Record, novelty fold.Novelty) error {
	if stopped, ok := record.Event.(*schemas.Stopped); ok && stopped == w.Fold.Compacted.Stopped {
		w.Logger.Info("the session has ended", "reason", stopped.Reason)
	} else if novelty.Finding != nil && w.Active() {
		w.Logger.Info("found", "kind", novelty.Finding.Outcome, "title", novelty.Finding.Title)
	}
	return nil
}

func (w *warden) tick(ctx context.Context) error {
	for _, metric := range w.Fold.Status(w.Fold.Compacted.Running(), w.Present).Metrics() {
		if !metric.Numeric {
			continue
		}
		if w.gauges[metric.Key] == nil {
			w.gauges[metric.Key] = promauto.With(w.Metrics).NewGauge(prometheus.GaugeOpts{Namespace: "statewalk_campaign", Name: metric.Key, Help: metric.Description})
		}
		w.gauges[metric.Key].Set(metric.Number)
	}
	if !w.Active() || !w.Fold.Compacted.Running() || w.Fold.Position() < w.awaited {
		return nil
	}
	event, err := w.decide(ctx)
	if event != nil && err == nil {
		w.awaited, err = w.Log.Publish(ctx, event)
	}
	return err
}

func (w *warden) decide(ctx context.Context) (schemas.Event, error) {
	t, settings, session := w.Fold, w.Fold.Compacted.Campaign.Settings, w.Fold.Compacted.Session
	stop := func(reason string) (schemas.Event, error) {
		return &schemas.Stopped{Reason: reason, Session: session}, nil
	}
	over := t.Latest.Sub(t.Begun) - settings.Duration
	if settings.Duration > 0 && !t.Begun.IsZero() && over >= 0 && (!w.Fold.Remapping() || over >= stage.RemapTime) {
		return stop("its time was up")
	}
	if err := w.Barren(); err != nil {
		return stop(err.Error())
	}
	used, err := usage(ctx, w.Log, settings)
	if err != nil {
		return nil, err
	}
	reason := fmt.Sprintf("its streams take %v of its budget of %v; run an archiver, or submit it with a larger --disk-budget", used.Folder, used.Budget)
	switch sparing := used.StopsSampling(t.SamplingStopped); {
	case used.Check() != nil:
		return stop(reason)
	case sparing == t.SamplingStopped:
		return nil, nil
	case sparing:
		w.Logger.Warn("sampling has stopped", "reason", reason)
		return &schemas.Sampling{Stopped: true, Reason: reason, Session: session}, nil
	}
	w.Logger.Info("sampling goes on")
	return &schemas.Sampling{Session: session}, nil
}
