package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/schemas"
)

const workerPairs = 5

// A session is what one resumed run did, from its opening to its last finished job.
type session struct {
	opened, ended        time.Time
	executions, messages float64
	cpu                  cost
}

func (s session) seconds() float64 { return s.ended.Sub(s.opened).Seconds() }

// workers compares two workers with one, with all stages and the private archive on the same cores.
func (b bench) workers(ctx context.Context) {
	table := rig.NewTable()
	defer table.Flush()
	fmt.Fprintln(table, "server\tfigure\t1 worker\t2 workers\t2/1: median\trange")
	b.eachTarget(func(t rig.Target) {
		runs := b.workerRuns(ctx, t)
		row := func(label, format string, figure func(session) float64) {
			fmt.Fprintf(table, "%s\t%s\t%s\n", t.Name, label, runs.compare(format, figure))
		}
		row("executions/s", "%.0f", func(s session) float64 { return s.executions / s.seconds() })
		row("messages/s", "%.0f", func(s session) float64 { return s.messages / s.seconds() })
		row("executions per CPU-second of agents and servers", "%.0f", func(s session) float64 { return s.executions / s.cpu.executor })
		row("  of those and statewalk's own process", "%.0f", func(s session) float64 { return s.executions / (s.cpu.executor + s.cpu.stages) })
		row("  of those and ClickHouse", "%.0f", func(s session) float64 { return s.executions / s.cpu.all() })
		row("messages per CPU-second of agents and servers", "%.0f", func(s session) float64 { return s.messages / s.cpu.executor })
		row("cores in use", "%.2f", func(s session) float64 { return s.cpu.all() / s.seconds() })
	})
}

// workerRuns has every run resume a copy of one campaign that has warmed up for twice the duration.
// Inputs grow longer as a campaign goes on, fastest at its start, and that would hide the effect of the workers.
func (b bench) workerRuns(ctx context.Context, t rig.Target) pairs[session] {
	warm := b.path("warm")
	rig.Note("%s: warming up", t.Name)
	b.fuzz(ctx, t, warm, rig.Watch{}, "--time", (2 * b.duration).String(), "--workers", "2")
	runs := runPairs(t.Name, workerPairs, func(pair, setting int) session {
		return b.resumeCopy(ctx, t, warm, "--workers", fmt.Sprint(1+setting), "--seed", fmt.Sprint(2+pair))
	})
	rig.Check(os.RemoveAll(warm))
	return runs
}

func (b bench) resumeCopy(ctx context.Context, t rig.Target, original string, flags ...string) session {
	campaign := b.path("campaign")
	rig.Check(rig.Run(exec.CommandContext(ctx, "cp", "-a", original, campaign)))
	var trace cpuTrace
	// Looks are rare, because they cost time too. Beside one worker a core is free for that, and beside two none is.
	b.fuzz(ctx, t, campaign, trace.watch(250*time.Millisecond), flags...)
	s := lastSession(ctx, campaign)
	s.cpu = trace.between(s.opened, s.ended)
	if s.executions == 0 || s.cpu.executor == 0 {
		rig.Check(errTooShort)
	}
	rig.Check(os.RemoveAll(campaign))
	return s
}

// lastSession leaves the CPU time to the caller.
func lastSession(ctx context.Context, campaign string) (s session) {
	log := rig.Must(bus.Open(folder.LogDir(campaign)))
	_, err := log.Read(ctx, 0, []schemas.Kind{schemas.KindReady, schemas.KindJobDone}, func(record schemas.Record) error {
		switch event := record.Event.(type) {
		case *schemas.Ready:
			s = session{opened: record.Time}
		case *schemas.JobDone:
			s.ended = record.Time
			s.executions += float64(event.Executions)
			s.messages += float64(event.Messages)
		}
		return nil
	})
	rig.Check(errors.Join(err, log.Close()))
	return s
}
