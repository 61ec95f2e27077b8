package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"statewalk/internal/log/bus"
	"statewalk/internal/tool/replay"
	"statewalk/test/logcheck"
)

// totals are the figures of the whole campaign.
type totals struct {
	logcheck.Report
	claims int
}

// verify makes every check of a drained campaign, whichever fail.
func (c *cluster) verify(ctx context.Context, exports []string) (t totals, err error) {
	claims := logcheck.Claims{}
	for _, executor := range c.inRole(bus.RoleExecutor) {
		before := len(claims)
		claims.Read(executor.Log())
		if len(claims) == before {
			err = errors.Join(err, fmt.Errorf("the log of %s names no acknowledged event", executor.Name))
		}
	}
	report, faults := logcheck.Check(ctx, c.log, claims)
	return totals{report, len(claims)}, errors.Join(err, faults,
		c.Await(ctx, "the analyzers to agree with the log", func(ctx context.Context) error {
			return c.expect(ctx, bus.RoleAnalyzer, "replica_checksum", float64(report.Replica.Checksum()))
		}),
		c.checkExports(ctx, exports), c.checkReplay(ctx, report), c.checkArchive(ctx, report))
}

func (c *cluster) checkReplay(ctx context.Context, report logcheck.Report) error {
	out, err := c.statewalk(ctx, hostB, "replay", "--json")
	if err != nil {
		return err
	}
	var summary replay.Summary
	if err := json.Unmarshal(out, &summary); err != nil {
		return fmt.Errorf("read the result of the replay: %w", err)
	}
	if summary.Executions != report.Executions || summary.SequencesChanged+summary.DamagedEvents > 0 {
		return fmt.Errorf("the replay covers %d of %d executions, changes %d sequences, and finds %d damaged events",
			summary.Executions, report.Executions, summary.SequencesChanged, summary.DamagedEvents)
	}
	return nil
}

// checkArchive leaves out --nats, with which `sql` would itself add what the archiver has missed.
func (c *cluster) checkArchive(ctx context.Context, report logcheck.Report) error {
	const query = `SELECT count(), uniqExact(execution),
		(SELECT count() FROM paths WHERE campaign = {campaign:String} AND (inference = 'live' OR inference LIKE 'earlier-%'))
		FROM executions WHERE campaign = {campaign:String}`
	out, err := c.output(archiverHost, command(ctx, "sql", "--clickhouse", c.clickHouse, "--format", "tsv", "--no-header", query))
	if err != nil {
		return err
	}
	if got, n := strings.Join(strings.Fields(string(out)), ", "), report.Executions; got != fmt.Sprintf("%d, %d, %d", n, n, n) {
		return fmt.Errorf("the archive's counts of executions, distinct ones and paths are %s, and the log has %d", got, n)
	}
	return nil
}
