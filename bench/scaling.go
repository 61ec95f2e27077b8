package main

import (
	"context"
	"fmt"
	"io"

	"statewalk/bench/internal/rig"
	"statewalk/test/clickhousetest"
)

// A capacity is all that -scaling measures for one server.
type capacity struct {
	*recording
	// Executions are published, and then analysed.
	publishing, analysing throughput
	// The archive stores equal memory dumps once, so repeated events are cheaper than the recording is.
	archivingFresh, archivingRepeats throughput
	// following is the scheduler's work on sequences.
	following throughput
	restarts  []restart
	loops     []loop
	// failures are why loops are missing.
	failures []error
}

// scaling finds out how many executors each service can keep up with, without needing that many cores. It records a
// real executor, analyzer and scheduler on one NATS server (recording.go). Copies of the recorded events (replayer.go)
// then make backlogs, which one real service works off (backlog.go), and long logs, which a scheduler loads
// (restart.go). Last, a real scheduler feeds 1,000 simulated executors (loop.go, fleet.go). capacity.go prints it all.
func (b bench) scaling(ctx context.Context) error {
	server, err := clickhousetest.Start(ctx, b.path("clickhouse"))
	if err != nil {
		return err
	}
	defer server.Kill()
	return b.eachTarget(func(t rig.Target) error {
		var c capacity
		if err := b.executionStages(ctx, t, server, &c); err != nil {
			return err
		}
		if err := b.schedulerAlone(ctx, t, &c); err != nil {
			return err
		}
		if err := b.schedulerLoops(ctx, t, &c); err != nil {
			return err
		}
		return rig.PrintTable(func(w io.Writer) error {
			c.print(w, t.Name)
			return nil
		})
	})
}

// executionStages records a campaign, and loads the stages that read its executions.
func (b bench) executionStages(ctx context.Context, t rig.Target, server *clickhousetest.Server, c *capacity) error {
	tb, err := b.newTestbed(ctx, t, 1)
	if err != nil {
		return err
	}
	defer tb.close()
	if err := tb.submit(ctx); err != nil {
		return err
	}
	// Making the tables and storing the symbols happen only once, and are left out.
	_, archived, err := tb.archive(ctx, server, 0)
	if err != nil {
		return err
	}
	c.recording, err = tb.record(ctx)
	if err != nil {
		return err
	}
	tb.note("archiving the recording")
	c.archivingFresh, archived, err = tb.archive(ctx, server, archived)
	if err != nil {
		return err
	}
	tb.note("publishing a backlog of executions")
	c.publishing, err = tb.flood(ctx, b.duration/4, newReplayer(c.recording).execution)
	if err != nil {
		return err
	}
	tb.note("analysing it")
	c.analysing, err = tb.analyse(ctx, c.publishing.events)
	if err != nil {
		return err
	}
	tb.note("archiving it")
	c.archivingRepeats, _, err = tb.archive(ctx, server, archived)
	return err
}

// schedulerLoops goes on after a setting has failed: that the fleet overwhelms this machine is a result too.
func (b bench) schedulerLoops(ctx context.Context, t rig.Target, c *capacity) error {
	try := func(s setting, behaviours ...behaviour) {
		loops, err := b.closedLoops(ctx, t, c.recording, s, behaviours...)
		c.loops = append(c.loops, loops...)
		if err != nil {
			c.failures = append(c.failures, fmt.Errorf("%d executors with R%d: %w", s.executors, s.servers, err))
		}
	}
	// Sampling comes last, as it leaves a backlog.
	try(setting{fleetSize, 1}, steady(c.recording), instant(), sampling(c.recording))
	// The ceiling needs few executors, so it is known even if three servers and the fleet are too much.
	try(setting{instantExecutors, 3}, instant())
	try(setting{fleetSize, 3}, steady(c.recording))
	return ctx.Err()
}

func (b bench) schedulerAlone(ctx context.Context, t rig.Target, c *capacity) error {
	tb, err := b.clone(ctx, t, c.recording, 1)
	if err != nil {
		return err
	}
	defer tb.close()
	p := newReplayer(c.recording)
	tb.note("restarting the scheduler")
	c.restarts, err = tb.restarts(ctx, p)
	if err != nil {
		return err
	}
	tb.note("giving it a backlog of sequences")
	c.following, err = tb.follow(ctx, p)
	return err
}
