package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"statewalk/test/clickhousetest"
)

// archivingPairs of runs are made, in the order off, on, on, off and so on, so that a drift in the machine's speed cancels.
const archivingPairs = 10

// A cost is CPU seconds, of a run or for each of its executions.
type cost struct {
	// executor is the agent and the server. stages is the main process, which has
	// JetStream, all stages and the executor's own loop.
	executor, stages, clickhouse float64
}

func (b bench) archiving(ctx context.Context, w io.Writer) (err error) {
	demo, server, err := b.demoWithArchive(ctx)
	if err != nil {
		return err
	}
	defer server.Kill()
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer func() { err = errors.Join(err, table.Flush()) }()
	fmt.Fprintln(table, "server\tCPU time per execution of\toff\ton\ton/off: median\trange")
	for _, t := range append([]target{demo}, b.examples...) {
		runs := map[bool][]cost{}
		for i := range 2 * archivingPairs {
			on := (i+1)/2%2 == 1
			fmt.Fprintf(os.Stderr, "%s: run %d of %d\n", t.name, i+1, 2*archivingPairs)
			c, err := b.cost(ctx, t, server, on)
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			runs[on] = append(runs[on], c)
		}
		compare(table, t.name+"\tagent and server", runs, func(c cost) float64 { return c.executor })
		compare(table, t.name+"\tthose, and all stages", runs, func(c cost) float64 { return c.executor + c.stages })
		compare(table, t.name+"\tthose, and ClickHouse", runs, func(c cost) float64 { return c.executor + c.stages + c.clickhouse })
	}
	return nil
}

func compare(w io.Writer, label string, runs map[bool][]cost, part func(cost) float64) {
	var off, on, ratios []float64
	for i := range runs[true] {
		off, on = append(off, part(runs[false][i])), append(on, part(runs[true][i]))
		ratios = append(ratios, on[i]/off[i])
	}
	fmt.Fprintf(w, "%s\t%.0f µs\t%.0f µs\t%.3f\t%.2f to %.2f\n", label, 1e6*median(off), 1e6*median(on), median(ratios), slices.Min(ratios), slices.Max(ratios))
}

func (b bench) cost(ctx context.Context, t target, server *clickhousetest.Server, archive bool) (c cost, err error) {
	campaign, url := filepath.Join(b.scratch, "campaign"), "off"
	if archive {
		url = server.URL
	}
	before := treeSeconds(fmt.Sprint(server.PID()))
	fuzzer, err := b.start(ctx, t.dir, t.fuzzArgs(campaign, b.duration, "--clickhouse", url)...)
	if err != nil {
		return c, err
	}
	// A process's time can be read only while it lives, so the last look counts.
	stop := watch(50*time.Millisecond, func() {
		own, _ := cpuSeconds(fmt.Sprint(fuzzer.cmd.Process.Pid))
		c.stages = max(c.stages, own)
		if own > 0 {
			agent, _ := findAgent(fuzzer.cmd.Process.Pid)
			c.executor = max(c.executor, treeSeconds(agent))
		}
	})
	err = fuzzer.wait()
	stop()
	if err != nil {
		return c, err
	}
	c.clickhouse = treeSeconds(fmt.Sprint(server.PID())) - before
	s, err := b.status(ctx, campaign)
	n := float64(s.Executions)
	return cost{c.executor / n, c.stages / n, c.clickhouse / n}, errors.Join(err, os.RemoveAll(campaign))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
