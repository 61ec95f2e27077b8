package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/test/clickhousetest"
)

const archivingPairs = 10

// archiving compares the CPU time for an execution in campaigns with an archive and without one.
func (b bench) archiving(ctx context.Context) {
	server := rig.Must(clickhousetest.Start(ctx, b.path("clickhouse")))
	defer server.Kill()
	table := rig.NewTable()
	defer table.Flush()
	fmt.Fprintln(table, "server\tCPU time per execution of\toff\ton\ton/off: median\trange")
	b.eachTarget(func(t rig.Target) {
		runs := runPairs(t.Name, archivingPairs, func(_, on int) cost {
			return b.costPerExecution(ctx, t, rig.PID(server.PID()), []string{"off", server.URL}[on])
		})
		row := func(label string, seconds func(cost) float64) {
			fmt.Fprintf(table, "%s\t%s\t%s\n", t.Name, label, runs.compare("%.0f µs", func(c cost) float64 { return 1e6 * seconds(c) }))
		}
		row("agent and server", func(c cost) float64 { return c.executor })
		row("those, and all stages", func(c cost) float64 { return c.executor + c.stages })
		row("those, and ClickHouse", cost.all)
	})
}

func (b bench) costPerExecution(ctx context.Context, t rig.Target, clickhouse rig.PID, url string) cost {
	campaign := b.path("campaign")
	before := clickhouse.TreeSeconds()
	var trace cpuTrace
	b.fuzz(ctx, t, campaign, trace.watch(50*time.Millisecond), "--clickhouse", url)
	archive := clickhouse.TreeSeconds() - before
	n := float64(b.Status(ctx, campaign).Executions)
	if n == 0 {
		rig.Check(errTooShort)
	}
	rig.Check(os.RemoveAll(campaign))
	return cost{trace.total.executor / n, trace.total.stages / n, archive / n}
}
