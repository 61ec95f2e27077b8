package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"statewalk/bench/internal/rig"
	"statewalk/test/clickhousetest"
)

// liveTransitions is how many the live inference gets. The replay has as many again.
const liveTransitions = 10_000_000

// queries repeats a real campaign's rows under new IDs until there are enough, and
// times the whole `statewalk sql` command for each query of the manual.
func (b bench) queries(ctx context.Context, server *clickhousetest.Server, campaign string) error {
	manual, err := os.ReadFile("docs/sql.md")
	if err != nil {
		return err
	}
	sql := []string{"sql", campaign, "--clickhouse", server.URL, "--format", "tsv", "--no-header"}
	count := func() (int, error) {
		out, err := rig.Output(b.Command(ctx, "", append(sql, "SELECT count() FROM transitions WHERE inference = 'live'")...))
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(strings.TrimSpace(string(out)))
	}
	transitions, err := count()
	if err != nil {
		return err
	}
	const apart = 1 << 32
	for i := 1; i*transitions < liveTransitions; i++ {
		err := server.Exec(ctx,
			fmt.Sprintf("INSERT INTO typed_paths SELECT campaign, inference_id, batch, position, execution + %d, at, clock, outcome, states, sent "+
				"FROM typed_paths WHERE execution < %d", i*apart, apart),
			fmt.Sprintf("INSERT INTO typed_executions SELECT campaign, job + %[1]d, job_step, rerun, rank, execution + %[1]d, at, clock, task, reason, "+
				"outcome, parent, operators, delivered, duration, edges, truncated, sent, replies, snapshot_steps, snapshot_moments, "+
				"snapshot_changes, snapshot_dumps FROM typed_executions WHERE job < %[2]d", i*apart, apart))
		if err != nil {
			return err
		}
	}
	transitions, err = count()
	if err != nil {
		return err
	}
	fmt.Printf("\nqueries over %d live transitions, and as many of a replay:\n", transitions)
	for _, query := range clickhousetest.Queries(string(manual)) {
		t, err := b.timed(ctx, append(sql, query.SQL)...)
		if err != nil {
			return err
		}
		fmt.Printf("%.2f s  %3d rows  %s\n", t.seconds, bytes.Count(t.stdout, []byte("\n")), query.Title)
	}
	return nil
}
