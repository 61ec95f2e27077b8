package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"syscall"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/internal/tool/replay"
	"statewalk/test/clickhousetest"
)

const (
	// timings is how often a command is timed. The median counts.
	timings      = 3
	campaignName = "demo"
)

// replay fuzzes the demo with --trace all, and times each way to replay the log. It does that again after it has
// resumed the campaign until the log is ten times as long. The queries are then timed on that campaign's archive.
func (b bench) replay(ctx context.Context) error {
	server, err := clickhousetest.Start(ctx, b.path("clickhouse"))
	if err != nil {
		return err
	}
	defer server.Kill()
	campaign := b.path("campaign")
	if err := rig.PrintTable(func(w io.Writer) error { return b.replayRows(ctx, w, campaign, server.URL) }); err != nil {
		return err
	}
	return b.queries(ctx, server, campaign)
}

func (b bench) replayRows(ctx context.Context, w io.Writer, campaign, archive string) error {
	fmt.Fprintln(w, "log\treplay\texecutions\texecutions/s\tpeak memory\tlast third / middle third")
	var executions int64
	for _, factor := range []int64{1, 10} {
		for goal := max(factor*executions, 1); executions < goal; {
			rig.Note("fuzzing with --trace all, at %d executions", executions)
			if err := b.fuzz(ctx, b.targets[0], campaign, rig.Watch{}, "--trace", "all", "--name", campaignName, "--clickhouse", archive); err != nil {
				return err
			}
			s, err := b.Status(ctx, campaign)
			if err != nil {
				return err
			}
			if s.Executions == executions {
				return errTooShort
			}
			executions = s.Executions
		}
		for _, mode := range [][]string{
			{"as the campaign", campaign}, {"--epsilon 20", campaign, "--epsilon", "20"}, {"--sweep 0:100:5", campaign, "--sweep", "0:100:5"},
			{"from ClickHouse alone", "--clickhouse", archive, "--campaign", campaignName},
		} {
			if err := b.timeReplay(ctx, w, fmt.Sprintf("%d×\t%s", factor, mode[0]), mode[1:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// A timing has the medians for a whole command. drift compares its mean memory in the last third with that in the middle one.
type timing struct {
	seconds, peak, drift float64
	stdout               []byte
}

func (b bench) timed(ctx context.Context, args ...string) (t timing, err error) {
	var times, peaks, drifts []float64
	for range timings {
		var memory rig.Series
		watch := rig.Watch{Interval: 20 * time.Millisecond, Look: func(pid rig.PID) {
			if now := pid.Resident(); now > 0 {
				memory = append(memory, now)
			}
		}}
		cmd := b.Command(ctx, b.scratch, args...)
		start := time.Now()
		t.stdout, err = watch.Output(cmd)
		if err != nil {
			return t, err
		}
		times = append(times, time.Since(start).Seconds())
		peaks = append(peaks, 1024*float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
		drifts = append(drifts, memory.Mean(2.0/3, 1)/memory.Mean(1.0/3, 2.0/3))
	}
	return timing{rig.Median(times), rig.Median(peaks), rig.Median(drifts), t.stdout}, nil
}

func (b bench) timeReplay(ctx context.Context, w io.Writer, label string, args []string) error {
	t, err := b.timed(ctx, append([]string{"replay", "--json"}, args...)...)
	if err != nil {
		return err
	}
	var summary replay.Summary
	if err := json.NewDecoder(bytes.NewReader(t.stdout)).Decode(&summary); err != nil {
		return err
	}
	if summary.Inference == "live" && summary.SequencesChanged > 0 {
		return fmt.Errorf("the replay changed %d sequences", summary.SequencesChanged)
	}
	fmt.Fprintf(w, "%s\t%d\t%.0f\t%.0f MB\t%.2f\n", label, summary.Executions, float64(summary.Executions)/t.seconds, t.peak/1e6, t.drift)
	return nil
}
