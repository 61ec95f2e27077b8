package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/test/clickhousetest"
)

const archivingPairs = 10

// archiving compares the CPU time for an execution in campaigns with an archive and without one.
func (b bench) archiving(ctx context.Context) error {
	server, err := clickhousetest.Start(ctx, b.path("clickhouse"))
	if err != nil {
		return err
	}
	defer server.Kill()
	return rig.PrintTable(func(w io.Writer) error {
		fmt.Fprintln(w, "server\tCPU time per execution of\toff\ton\ton/off: median\trange")
		return b.eachTarget(func(t rig.Target) error {
			runs, err := runPairs(t.Name, archivingPairs, func(_, on int) (cost, error) {
				return b.costPerExecution(ctx, t, rig.PID(server.PID()), []string{"off", server.URL}[on])
			})
			if err != nil {
				return err
			}
			row := func(label string, seconds func(cost) float64) {
				fmt.Fprintf(w, "%s\t%s\t%s\n", t.Name, label, runs.compare("%.0f µs", func(c cost) float64 { return 1e6 * seconds(c) }))
			}
			row("agent and server", func(c cost) float64 { return c.executor })
			row("those, and all stages", func(c cost) float64 { return c.executor + c.stages })
			row("those, and ClickHouse", cost.all)
			return nil
		})
	})
}

func (b bench) costPerExecution(ctx context.Context, t rig.Target, clickhouse rig.PID, url string) (cost, error) {
	campaign := b.path("campaign")
	before := clickhouse.TreeSeconds()
	var trace cpuTrace
	if err := b.fuzz(ctx, t, campaign, trace.watch(50*time.Millisecond), "--clickhouse", url); err != nil {
		return cost{}, err
	}
	archive := clickhouse.TreeSeconds() - before
	s, err := b.Status(ctx, campaign)
	if err == nil && s.Executions == 0 {
		err = errTooShort
	}
	n := float64(s.Executions)
	return cost{trace.total.executor / n, trace.total.stages / n, archive / n}, errors.Join(err, os.RemoveAll(campaign))
}
