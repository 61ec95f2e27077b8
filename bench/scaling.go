package main

import (
	"context"
	"fmt"
	"io"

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

func (b bench) scaling(ctx context.Context, w io.Writer) error {
	demo, server, err := b.demoWithArchive(ctx)
	if err != nil {
		return err
	}
	defer server.Kill()
	for _, t := range append([]target{demo}, b.examples...) {
		var c capacity
		err := b.executionStages(ctx, t, server, &c)
		if err == nil {
			err = b.schedulerAlone(ctx, t, &c)
		}
		if err == nil {
			err = b.schedulerLoops(ctx, t, &c)
		}
		if err == nil {
			err = c.print(w, t.name)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return nil
}

// executionStages records a campaign, and loads the stages that read its executions.
func (b bench) executionStages(ctx context.Context, t target, server *clickhousetest.Server, c *capacity) error {
	r, err := b.newRig(ctx, t, 1)
	if err != nil {
		return err
	}
	defer r.close()
	if err := r.submit(ctx); err != nil {
		return err
	}
	// Making the tables and storing the symbols happen only once, and are left out.
	_, archived, err := r.archive(ctx, server, 0)
	if err != nil {
		return err
	}
	c.recording, err = r.record(ctx)
	if err != nil {
		return err
	}
	r.note("archiving the recording")
	c.archivingFresh, archived, err = r.archive(ctx, server, archived)
	if err != nil {
		return err
	}
	r.note("publishing a backlog of executions")
	c.publishing, err = r.flood(ctx, b.duration/4, newReplayer(c.recording).execution)
	if err != nil {
		return err
	}
	r.note("analysing it")
	c.analysing, err = r.analyse(ctx, c.publishing.events)
	if err != nil {
		return err
	}
	r.note("archiving it")
	c.archivingRepeats, _, err = r.archive(ctx, server, archived)
	return err
}

// schedulerLoops goes on after a setting has failed: that the fleet overwhelms this machine is a result too.
func (b bench) schedulerLoops(ctx context.Context, t target, c *capacity) error {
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
	try(setting{sprinters, 3}, instant())
	try(setting{fleetSize, 3}, steady(c.recording))
	return ctx.Err()
}

func (b bench) schedulerAlone(ctx context.Context, t target, c *capacity) error {
	r, err := b.clone(ctx, t, c.recording, 1)
	if err != nil {
		return err
	}
	defer r.close()
	p := newReplayer(c.recording)
	r.note("restarting the scheduler")
	c.restarts, err = r.restarts(ctx, p)
	if err != nil {
		return err
	}
	r.note("giving it a backlog of sequences")
	c.following, err = r.follow(ctx, p)
	return err
}
