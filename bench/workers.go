package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/schemas"
)

// workerPairs of runs are made, in the order 1, 2, 2, 1 and so on, so that a drift in the machine's speed cancels.
const workerPairs = 5

// A session is what one resumed run did, from its opening to its last finished job.
type session struct {
	opened, ended        time.Time
	executions, messages float64
	cpu                  cost
}

func (s session) seconds() float64 { return s.ended.Sub(s.opened).Seconds() }

func (b bench) workers(ctx context.Context, w io.Writer) (err error) {
	demo, err := b.builtDemo(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer func() { err = errors.Join(err, table.Flush()) }()
	fmt.Fprintln(table, "server\tfigure\t1 worker\t2 workers\t2/1: median\trange")
	for _, t := range append([]target{demo}, b.examples...) {
		runs, err := b.workerRuns(ctx, t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		row := func(label, format string, figure func(session) float64) {
			var one, two, ratios []float64
			for i := range workerPairs {
				one, two = append(one, figure(runs[1][i])), append(two, figure(runs[2][i]))
				ratios = append(ratios, two[i]/one[i])
			}
			fmt.Fprintf(table, "%s\t%s\t"+format+"\t"+format+"\t%.2f\t%.2f to %.2f\n",
				t.name, label, median(one), median(two), median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
		all := func(s session) float64 { return s.cpu.executor + s.cpu.stages + s.cpu.clickhouse }
		row("executions/s", "%.0f", func(s session) float64 { return s.executions / s.seconds() })
		row("messages/s", "%.0f", func(s session) float64 { return s.messages / s.seconds() })
		row("executions per CPU-second of agents and servers", "%.0f", func(s session) float64 { return s.executions / s.cpu.executor })
		row("  of those and statewalk's own process", "%.0f", func(s session) float64 { return s.executions / (s.cpu.executor + s.cpu.stages) })
		row("  of those and ClickHouse", "%.0f", func(s session) float64 { return s.executions / all(s) })
		row("messages per CPU-second of agents and servers", "%.0f", func(s session) float64 { return s.messages / s.cpu.executor })
		row("cores in use", "%.2f", func(s session) float64 { return all(s) / s.seconds() })
	}
	return nil
}

// workerRuns returns the sessions by their number of workers. Inputs grow longer as a campaign
// goes on, fastest at its start, so every run resumes a copy of one campaign that is past that.
func (b bench) workerRuns(ctx context.Context, t target) (map[int][]session, error) {
	warm, copied := filepath.Join(b.scratch, "warm"), filepath.Join(b.scratch, "campaign")
	fmt.Fprintf(os.Stderr, "%s: warming up\n", t.name)
	if _, err := b.run(ctx, t.dir, t.fuzzArgs(warm, 2*b.duration, "--workers", "2")...); err != nil {
		return nil, err
	}
	runs := map[int][]session{}
	for i := range 2 * workerPairs {
		workers, seed := 1+(i+1)/2%2, 2+i/2
		if out, err := exec.CommandContext(ctx, "cp", "-a", warm, copied).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("copy the campaign: %w\n%s", err, out)
		}
		s, err := b.resume(ctx, t, copied, "--workers", fmt.Sprint(workers), "--seed", fmt.Sprint(seed))
		if err := errors.Join(err, os.RemoveAll(copied)); err != nil {
			return nil, err
		}
		fmt.Fprintf(os.Stderr, "%s: run %d of %d, --workers %d: %.0f executions/s\n", t.name, i+1, 2*workerPairs, workers, s.executions/s.seconds())
		runs[workers] = append(runs[workers], s)
	}
	return runs, os.RemoveAll(warm)
}

func (b bench) resume(ctx context.Context, t target, campaign string, flags ...string) (session, error) {
	fuzzer, err := b.start(ctx, t.dir, t.fuzzArgs(campaign, b.duration, flags...)...)
	if err != nil {
		return session{}, err
	}
	stop := traceCPU(fuzzer.cmd.Process.Pid)
	err = fuzzer.wait()
	trace := stop()
	if err != nil {
		return session{}, err
	}
	s, err := lastSession(ctx, campaign)
	s.cpu = trace.between(s.opened, s.ended)
	if err == nil && (s.executions == 0 || s.cpu.executor == 0) {
		err = errors.New("a run was too short to measure; give a longer -time")
	}
	return s, err
}

// lastSession leaves the CPU time to the caller.
func lastSession(ctx context.Context, campaign string) (s session, err error) {
	log, err := bus.Open(folder.LogDir(campaign))
	if err != nil {
		return s, err
	}
	_, err = log.Read(ctx, 0, []schemas.Kind{schemas.KindReady, schemas.KindJobDone}, func(record schemas.Record) error {
		switch event := record.Event.(type) {
		case *schemas.Ready:
			s = session{opened: record.Time}
		case *schemas.JobDone:
			s.ended, s.executions, s.messages = record.Time, s.executions+float64(event.Executions), s.messages+float64(event.Messages)
		}
		return nil
	})
	return s, errors.Join(err, log.Close())
}
