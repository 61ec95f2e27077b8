package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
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
func (b bench) replay(ctx context.Context) {
	server := rig.Must(clickhousetest.Start(ctx, b.path("clickhouse")))
	defer server.Kill()
	campaign := b.path("campaign")
	b.timeReplays(ctx, campaign, server.URL)
	b.queries(ctx, server, campaign)
}

func (b bench) timeReplays(ctx context.Context, campaign, archive string) {
	table := rig.NewTable()
	defer table.Flush()
	fmt.Fprintln(table, "log\treplay\texecutions\texecutions/s\tpeak memory\tlast third / middle third")
	var executions int64
	for _, factor := range []int64{1, 10} {
		for goal := max(factor*executions, 1); executions < goal; {
			rig.Note("fuzzing with --trace all, at %d executions", executions)
			b.fuzz(ctx, b.targets[0], campaign, rig.Watch{}, "--trace", "all", "--name", campaignName, "--clickhouse", archive)
			before := executions
			executions = b.Status(ctx, campaign).Executions
			if executions == before {
				rig.Check(errTooShort)
			}
		}
		for _, mode := range [][]string{
			{"as the campaign", campaign}, {"--epsilon 20", campaign, "--epsilon", "20"}, {"--sweep 0:100:5", campaign, "--sweep", "0:100:5"},
			{"from ClickHouse alone", "--clickhouse", archive, "--campaign", campaignName},
		} {
			fmt.Fprintf(table, "%d×\t%s\t%s\n", factor, mode[0], b.timeReplay(ctx, mode[1:]))
		}
	}
}

// A timing has the medians for a whole command. drift compares its mean memory in the last third with that in the middle one.
type timing struct {
	seconds, peak, drift float64
	stdout               []byte
}

func (b bench) timed(ctx context.Context, args ...string) (t timing) {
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
		t.stdout = rig.Must(watch.Output(cmd))
		times = append(times, time.Since(start).Seconds())
		peaks = append(peaks, 1024*float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
		drifts = append(drifts, memory.Mean(2.0/3, 1)/memory.Mean(1.0/3, 2.0/3))
	}
	return timing{rig.Median(times), rig.Median(peaks), rig.Median(drifts), t.stdout}
}

// timeReplay returns the cells with the figures of one way to replay.
func (b bench) timeReplay(ctx context.Context, args []string) string {
	t := b.timed(ctx, append([]string{"replay", "--json"}, args...)...)
	var summary replay.Summary
	rig.Check(json.NewDecoder(bytes.NewReader(t.stdout)).Decode(&summary))
	if summary.Inference == "live" && summary.SequencesChanged > 0 {
		rig.Failf("the replay changed %d sequences", summary.SequencesChanged)
	}
	return fmt.Sprintf("%d\t%.0f\t%.0f MB\t%.2f", summary.Executions, float64(summary.Executions)/t.seconds, t.peak/1e6, t.drift)
}

// liveTransitions is how many the live inference gets. The replay has as many again.
const liveTransitions = 10_000_000

// queries repeats a real campaign's rows under new IDs until there are enough, and
// times the whole `statewalk sql` command for each query of the manual.
func (b bench) queries(ctx context.Context, server *clickhousetest.Server, campaign string) {
	manual := rig.Must(os.ReadFile("docs/sql.md"))
	sql := []string{"sql", campaign, "--clickhouse", server.URL, "--format", "tsv", "--no-header"}
	count := func() int {
		out := rig.Must(rig.Output(b.Command(ctx, "", append(sql, "SELECT count() FROM transitions WHERE inference = 'live'")...)))
		return rig.Must(strconv.Atoi(strings.TrimSpace(string(out))))
	}
	transitions := count()
	const apart = 1 << 32
	for i := 1; i*transitions < liveTransitions; i++ {
		rig.Check(server.Exec(ctx,
			fmt.Sprintf("INSERT INTO typed_paths SELECT campaign, inference_id, batch, position, execution + %d, at, clock, outcome, states, sent "+
				"FROM typed_paths WHERE execution < %d", i*apart, apart),
			fmt.Sprintf("INSERT INTO typed_executions SELECT campaign, job + %[1]d, job_step, rerun, rank, execution + %[1]d, at, clock, task, reason, "+
				"outcome, parent, operators, delivered, duration, edges, truncated, sent, replies, snapshot_steps, snapshot_moments, "+
				"snapshot_changes, snapshot_dumps FROM typed_executions WHERE job < %[2]d", i*apart, apart)))
	}
	fmt.Printf("\nqueries over %d live transitions, and as many of a replay:\n", count())
	for _, query := range clickhousetest.Queries(string(manual)) {
		t := b.timed(ctx, append(sql, query.SQL)...)
		fmt.Printf("%.2f s  %3d rows  %s\n", t.seconds, bytes.Count(t.stdout, []byte("\n")), query.Title)
	}
}
