package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"statewalk/internal/tool/replay"
)

const (
	// timings are taken of each command, and the median counts.
	timings      = 3
	campaignName = "demo"
)

func (b bench) replay(ctx context.Context, w io.Writer) error {
	demo, server, err := b.demoWithArchive(ctx)
	if err != nil {
		return err
	}
	defer server.Kill()
	campaign := filepath.Join(b.scratch, "campaign")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "log\treplay\texecutions\texecutions/s\tpeak memory\tlast third / middle third")
	var executions int64
	for _, factor := range []int64{1, 10} {
		for goal := max(factor*executions, 1); executions < goal; {
			fmt.Fprintf(os.Stderr, "fuzzing with --trace all, at %d executions\n", executions)
			if _, err := b.run(ctx, demo.dir, demo.fuzzArgs(campaign, b.duration, "--trace", "all", "--name", campaignName, "--clickhouse", server.URL)...); err != nil {
				return err
			}
			s, err := b.status(ctx, campaign)
			executions = s.Executions
			if err != nil {
				return err
			}
		}
		for _, mode := range [][]string{
			{"as the campaign", campaign}, {"--epsilon 20", campaign, "--epsilon", "20"}, {"--sweep 0:100:5", campaign, "--sweep", "0:100:5"},
			{"from ClickHouse alone", "--clickhouse", server.URL, "--campaign", campaignName},
		} {
			if err := b.timeReplay(ctx, table, fmt.Sprintf("%d×\t%s", factor, mode[0]), mode[1:]); err != nil {
				return errors.Join(err, table.Flush())
			}
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return b.queries(ctx, w, server, campaign)
}

// A timing has the medians for a whole command. drift compares its mean memory in the last third with that in the middle one.
type timing struct{ seconds, peak, drift float64 }

// timed returns the last call too.
func (b bench) timed(ctx context.Context, args ...string) (last *call, _ timing, err error) {
	var times, peaks, drifts []float64
	for range timings {
		start := time.Now()
		last, err = b.start(ctx, b.scratch, args...)
		if err != nil {
			return nil, timing{}, err
		}
		var memory samples
		stop := watch(20*time.Millisecond, func() {
			if now := resident(fmt.Sprint(last.cmd.Process.Pid)); now > 0 {
				memory = append(memory, now)
			}
		})
		err = last.wait()
		stop()
		if err != nil {
			return nil, timing{}, err
		}
		third := len(memory) / 3
		drifts = append(drifts, memory[2*third:3*third].sum()/memory[third:2*third].sum())
		times = append(times, time.Since(start).Seconds())
		peaks = append(peaks, 1024*float64(last.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
	}
	return last, timing{median(times), median(peaks), median(drifts)}, nil
}

func (b bench) timeReplay(ctx context.Context, w io.Writer, label string, args []string) error {
	c, t, err := b.timed(ctx, append([]string{"replay", "--json"}, args...)...)
	if err != nil {
		return err
	}
	var summary replay.Summary
	if err := json.NewDecoder(strings.NewReader(c.stdout.String())).Decode(&summary); err != nil {
		return err
	}
	if summary.Inference == "live" && summary.SequencesChanged > 0 {
		return fmt.Errorf("the replay changed %d sequences", summary.SequencesChanged)
	}
	_, err = fmt.Fprintf(w, "%s\t%d\t%.0f\t%.0f MB\t%.2f\n", label, summary.Executions, float64(summary.Executions)/t.seconds, t.peak/1e6, t.drift)
	return err
}
