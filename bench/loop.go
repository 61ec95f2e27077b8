package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"statewalk/bench/internal/rig"
	"statewalk/internal/log/bus"
	"statewalk/internal/wait"
	"statewalk/schemas"
)

const (
	// settleTime outlasts the jobs that were begun before a change of behaviour.
	settleTime = 5 * time.Second
	// startLimit is for the fleet to join and get its first jobs.
	startLimit = 90 * time.Second
	// steadySequences for each job are a load that leaves two cores time to spare, so that waiting is the scheduler's doing.
	steadySequences = 2
)

// A setting is how many simulated executors there are, and how many NATS servers, each with a replica.
type setting struct{ executors, servers int }

// A loop is the scheduler's work for a fleet with one behaviour.
type loop struct {
	behaviour
	setting
	fleetTotals
	usage
}

func steady(rec *recording) behaviour {
	return behaviour{name: fmt.Sprint(steadySequences, " sequences a job"), pool: rec.sequences, published: func(*schemas.Job) int { return steadySequences }}
}

// instant finds the most jobs that a scheduler can emit.
func instant() behaviour { return behaviour{name: "jobs that take no time", instant: true} }

// sampling offers more than one machine can take, so it shows what back-pressure does.
func sampling(rec *recording) behaviour {
	pool := slices.DeleteFunc(slices.Clone(rec.sequences), func(s *schemas.StateSequence) bool { return s.Run.Reason != schemas.ReasonSample })
	rate := float64(len(pool)) / rec.seconds
	return behaviour{name: "samples as recorded, unless thinned", pool: pool, published: func(job *schemas.Job) int {
		return int(math.Round(rate * job.Time.Seconds() * float64(100-job.Thinning) / 100))
	}}
}

// closedLoops has one real scheduler feed a fleet, which takes on each behaviour in turn. It adds a loop for each.
func (c *capacity) closedLoops(ctx context.Context, tb *testbed, executors int, behaviours []behaviour) {
	tb.restore(ctx, c.recording)
	ctx, disband := context.WithCancelCause(ctx)
	group, ctx := errgroup.WithContext(ctx)
	late := time.AfterFunc(startLimit, func() {
		disband(fmt.Errorf("%d executors had not joined and got a job each after %v", executors, startLimit))
	})
	defer late.Stop()
	f := &fleet{testbed: tb, replayer: &replayer{recording: c.recording}, size: executors, group: group}
	f.behaviour.Store(&behaviours[0])
	tb.note(fmt.Sprintf("%d simulated executors join, with R%d", executors, len(tb.servers)))
	err := rig.Try(func() {
		f.start(ctx)
		scheduler := tb.serve(ctx, bus.RoleScheduler)
		defer scheduler.Kill()
		scheduler.awaitMetric(ctx, "jobs_emitted_total", float64(executors))
		late.Stop()
		for _, how := range behaviours {
			c.loops = append(c.loops, f.measure(ctx, scheduler, how))
		}
	})
	disband(err)
	_ = group.Wait() // The first failure is the cause of ctx.
	if err != nil {
		rig.Check(context.Cause(ctx))
	}
}

func (f *fleet) measure(ctx context.Context, scheduler *service, how behaviour) loop {
	f.note(how.name)
	f.behaviour.Store(&how)
	duration := f.duration
	if how.instant {
		duration /= 2
	}
	rig.Check(wait.Sleep(ctx, settleTime))
	used, before := f.meter(scheduler.PID(), 0), f.look()
	rig.Check(wait.Sleep(ctx, duration))
	l := loop{how, setting{f.size, len(f.servers)}, f.look().since(before), used()}
	// A scheduler that has died is not to pass for a slow one.
	rig.Must(scheduler.Metrics(ctx))
	return l
}
