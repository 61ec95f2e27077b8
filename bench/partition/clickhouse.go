package main

import (
	"context"
	"os"
	"path/filepath"

	"statewalk/test/clickhousetest"
)

const (
	// clickHouseName is the name under which this program runs ClickHouse. That listens
	// on loopback, so only a process on the archiver's host can see it start.
	clickHouseName = "statewalk-partition-clickhouse"
	// clickHouseURLFile appears once the server answers.
	clickHouseURLFile = "clickhouse.url"
)

func serveClickHouse(ctx context.Context) error {
	dir, err := filepath.Abs("clickhouse")
	if err != nil {
		return err
	}
	server, err := clickhousetest.Start(ctx, dir)
	if err != nil {
		return err
	}
	defer server.Kill()
	const draft = clickHouseURLFile + ".new"
	if err := os.WriteFile(draft, []byte(server.URL), 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft, clickHouseURLFile); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
