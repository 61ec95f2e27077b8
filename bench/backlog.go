package main

import (
	"context"
	"errors"
	"syscall"

	"statewalk/internal/log/bus"
	"statewalk/schemas"
	"statewalk/test/clickhousetest"
)

// analyse has a new analyzer work off a backlog of executions.
func (r *rig) analyse(ctx context.Context, backlog float64) (throughput, error) {
	analyzer, err := r.serve(ctx, bus.RoleAnalyzer)
	if err != nil {
		return throughput{}, err
	}
	defer analyzer.kill()
	if _, err := analyzer.awaitLine(ctx, "joined the campaign"); err != nil {
		return throughput{}, err
	}
	before, err := analyzer.metrics(ctx)
	if err != nil {
		return throughput{}, err
	}
	used := r.meter(analyzer.pid(), 0)
	err = analyzer.awaitMetric(ctx, "sequences_total", backlog)
	t := throughput{backlog - before["sequences_total"], used()}
	return t, errors.Join(err, analyzer.stop())
}

// archive has a new archiver copy the log after a position, to its end, which it returns. The start of the process counts too.
func (r *rig) archive(ctx context.Context, server *clickhousetest.Server, after schemas.Position) (throughput, schemas.Position, error) {
	end, err := r.log.End(ctx)
	if err != nil {
		return throughput{}, 0, err
	}
	used := r.meter(0, server.PID())
	archiver, err := r.serve(ctx, bus.RoleArchiver, "--clickhouse", server.URL)
	if err != nil {
		return throughput{}, 0, err
	}
	defer archiver.kill()
	err = archiver.awaitMetric(ctx, "archived_position", float64(end))
	t := throughput{float64(end - after), used()}
	t.stage, t.peak = ownSeconds(archiver.pid()), peakResident(archiver.pid())
	return t, end, err
}

// follow has the active scheduler work on a backlog of sequences. It is suspended
// while that builds up, since a scheduler that starts reads the log by another path.
func (r *rig) follow(ctx context.Context, p *replayer) (throughput, error) {
	// With no executor in the roster, it would not look for jobs to emit.
	leave, err := r.log.Enrol(bus.RoleExecutor, "bench")
	if err != nil {
		return throughput{}, err
	}
	defer leave()
	scheduler, err := r.serve(ctx, bus.RoleScheduler)
	if err != nil {
		return throughput{}, err
	}
	defer scheduler.kill()
	if err := scheduler.awaitMetric(ctx, "jobs_emitted_total", 1); err != nil {
		return throughput{}, err
	}
	before, err := scheduler.metrics(ctx)
	if err := errors.Join(err, scheduler.cmd.Process.Signal(syscall.SIGSTOP)); err != nil {
		return throughput{}, err
	}
	backlog, err := r.flood(ctx, r.duration/2, func() schemas.Event { return p.sequence(p.lastJob, p.sequences) })
	used := r.meter(scheduler.pid(), 0)
	if err := errors.Join(err, scheduler.cmd.Process.Signal(syscall.SIGCONT)); err != nil {
		return throughput{}, err
	}
	err = scheduler.awaitMetric(ctx, "records_total", before["records_total"]+backlog.events)
	return throughput{backlog.events, used()}, err
}
