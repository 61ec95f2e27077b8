package main

import (
	"context"
	"errors"
	"syscall"

	"statewalk/bench/internal/rig"
	"statewalk/internal/log/bus"
	"statewalk/schemas"
	"statewalk/test/clickhousetest"
)

// analyse has a new analyzer work off a backlog of executions.
func (tb *testbed) analyse(ctx context.Context, backlog float64) (throughput, error) {
	analyzer, err := tb.serve(ctx, bus.RoleAnalyzer)
	if err != nil {
		return throughput{}, err
	}
	defer analyzer.Kill()
	if _, err := analyzer.awaitLine(ctx, "joined the campaign"); err != nil {
		return throughput{}, err
	}
	before, err := analyzer.Metrics(ctx)
	if err != nil {
		return throughput{}, err
	}
	used := tb.meter(analyzer.PID(), 0)
	err = analyzer.awaitMetric(ctx, "sequences_total", backlog)
	t := throughput{backlog - before["sequences_total"], used()}
	return t, errors.Join(err, analyzer.Stop(patience))
}

// archive has a new archiver copy the log after a position, to its end, which it returns. The start of the process counts too.
func (tb *testbed) archive(ctx context.Context, server *clickhousetest.Server, after schemas.Position) (throughput, schemas.Position, error) {
	end, err := tb.log.End(ctx)
	if err != nil {
		return throughput{}, 0, err
	}
	used := tb.meter(0, rig.PID(server.PID()))
	archiver, err := tb.serve(ctx, bus.RoleArchiver, "--clickhouse", server.URL)
	if err != nil {
		return throughput{}, 0, err
	}
	defer archiver.Kill()
	err = archiver.awaitMetric(ctx, "archived_position", float64(end))
	t := throughput{float64(end - after), used()}
	t.stage = archiver.PID().CPUSeconds()
	t.peak = archiver.PID().PeakResident()
	return t, end, err
}

// follow has the active scheduler work on a backlog of sequences. It is suspended
// while that builds up, since a scheduler that starts reads the log by another path.
func (tb *testbed) follow(ctx context.Context, p *replayer) (throughput, error) {
	// With no executor in the roster, it would not look for jobs to emit.
	leave, err := tb.log.Enrol(bus.RoleExecutor, "bench")
	if err != nil {
		return throughput{}, err
	}
	defer leave()
	scheduler, err := tb.serve(ctx, bus.RoleScheduler)
	if err != nil {
		return throughput{}, err
	}
	defer scheduler.Kill()
	if err := scheduler.awaitMetric(ctx, "jobs_emitted_total", 1); err != nil {
		return throughput{}, err
	}
	before, err := scheduler.Metrics(ctx)
	if err := errors.Join(err, scheduler.Cmd.Process.Signal(syscall.SIGSTOP)); err != nil {
		return throughput{}, err
	}
	backlog, err := tb.flood(ctx, tb.duration/2, func() schemas.Event { return p.sequence(p.lastJob, p.sequences) })
	used := tb.meter(scheduler.PID(), 0)
	if err := errors.Join(err, scheduler.Cmd.Process.Signal(syscall.SIGCONT)); err != nil {
		return throughput{}, err
	}
	err = scheduler.awaitMetric(ctx, "records_total", before["records_total"]+backlog.events)
	return throughput{backlog.events, used()}, err
}
