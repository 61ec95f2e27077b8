package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	"statewalk/bench/internal/rig"
	"statewalk/internal/log/bus"
	"statewalk/schemas"
)

// A restart has the median seconds that a scheduler says it took to load a log.
type restart struct {
	events                     schemas.Position
	withCheckpoint, withoutAny float64
}

// restarts are timed on the log as it is, and on ten times as much.
func (tb *testbed) restarts(ctx context.Context, p *replayer) ([]restart, error) {
	short, err := tb.restart(ctx)
	if err != nil {
		return nil, err
	}
	if err := tb.lengthen(ctx, p, 9*int(short.events)); err != nil {
		return nil, err
	}
	long, err := tb.restart(ctx)
	return []restart{short, long}, err
}

func (tb *testbed) restart(ctx context.Context) (result restart, err error) {
	result.events, err = tb.log.End(ctx)
	if err != nil {
		return result, err
	}
	var with, without []float64
	for range timings {
		// An empty checkpoint is as good as none.
		if err := tb.log.SaveCheckpoint(ctx, schemas.Record{}, nil); err != nil {
			return result, err
		}
		for _, times := range []*[]float64{&without, &with} {
			seconds, err := tb.loadTime(ctx)
			if err != nil {
				return result, err
			}
			*times = append(*times, seconds)
		}
	}
	result.withCheckpoint, result.withoutAny = rig.Median(with), rig.Median(without)
	return result, nil
}

// loadTime runs a scheduler until it has left a checkpoint.
func (tb *testbed) loadTime(ctx context.Context) (float64, error) {
	scheduler, err := tb.serve(ctx, bus.RoleScheduler)
	if err != nil {
		return 0, err
	}
	defer scheduler.Kill()
	loaded, err := scheduler.awaitLine(ctx, "loaded the campaign")
	if err != nil {
		return 0, err
	}
	// It saves none before it has followed a record. Its own lease is the first.
	if err := scheduler.awaitMetric(ctx, "records_total", 1); err != nil {
		return 0, err
	}
	return loaded.Seconds, scheduler.Stop(patience)
}

// lengthen repeats recorded jobs under new IDs, each with its sequences and its end.
func (tb *testbed) lengthen(ctx context.Context, p *replayer, events int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(publishers)
	publish := func(event schemas.Event) error {
		_, err := tb.log.Publish(ctx, event)
		return err
	}
	for i := 0; events > 0 && ctx.Err() == nil; i++ {
		like := p.jobs[i%len(p.jobs)]
		job := *like.job
		job.ID, job.Session, job.Origin = p.lastJob+1+schemas.JobID(i), 0, 0
		// Jobs must appear in order of ID.
		err := publish(&job)
		group.Go(func() error {
			for n := 0; n < like.done.Published && err == nil; n++ {
				err = publish(p.sequence(job.ID, p.sequences))
			}
			if err != nil {
				return err
			}
			return publish(p.done(&job, like.done.Published))
		})
		events -= 2 + like.done.Published
	}
	return group.Wait()
}
