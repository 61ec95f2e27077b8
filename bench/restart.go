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
func (tb *testbed) restarts(ctx context.Context, p *replayer) []restart {
	short := tb.restart(ctx)
	rig.Check(tb.lengthen(ctx, p, 9*int(short.events)))
	return []restart{short, tb.restart(ctx)}
}

func (tb *testbed) restart(ctx context.Context) restart {
	events := rig.Must(tb.log.End(ctx))
	var with, without []float64
	for range timings {
		// An empty checkpoint is as good as none.
		rig.Check(tb.log.SaveCheckpoint(ctx, schemas.Record{}, nil))
		without = append(without, tb.loadTime(ctx))
		with = append(with, tb.loadTime(ctx))
	}
	return restart{events, rig.Median(with), rig.Median(without)}
}

// loadTime runs a scheduler until it has left a checkpoint.
func (tb *testbed) loadTime(ctx context.Context) float64 {
	scheduler := tb.serve(ctx, bus.RoleScheduler)
	defer scheduler.Kill()
	loaded := rig.Must(scheduler.awaitLine(ctx, "loaded the campaign"))
	// It saves none before it has followed a record. Its own lease is the first.
	scheduler.awaitMetric(ctx, "records_total", 1)
	rig.Check(scheduler.Stop(patience))
	return loaded.Seconds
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
