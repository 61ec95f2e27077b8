//go:build currentengine

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"statewalk/schemas"
	"statewalk/test/clickhousetest"
)

// The same rows go into the same DDL on chDB, which is a current ClickHouse
// without a server. scripts/engine-test installs it and runs this.
func TestCurrentEngineGivesTheSameAnswers(t *testing.T) {
	r, server := twoCampaigns(t)
	exports := 0
	export := func(query string) (path string) {
		exports++
		r.check(server.Exec(r.ctx, fmt.Sprintf("CREATE TABLE export_%d ENGINE = File(TabSeparated) AS %s", exports, query),
			// The file is complete only once the table can be read.
			fmt.Sprint("SELECT count() FROM export_", exports)))
		return filepath.Join(server.Dir, "data/data/statewalk", fmt.Sprint("export_", exports), "data.TabSeparated")
	}
	migrations, err := schemas.Migrations()
	r.check(err)
	statements := append([]string{"CREATE DATABASE statewalk", "USE statewalk"}, slices.Concat(migrations...)...)
	for table := range strings.FieldsSeq(r.sql("", "SELECT name FROM system.tables WHERE name LIKE 'raw%' OR name LIKE 'typed%'")) {
		// Twice, as after a redelivery.
		load := fmt.Sprintf("INSERT INTO %s SELECT * FROM file('%s', 'TabSeparated')", table, export("SELECT * FROM "+table))
		again := load
		if table == "typed_paths" || table == "typed_progress" {
			again = strings.Replace(load, "*", "* REPLACE (batch + 1 AS batch)", 1)
		}
		statements = append(statements, "SYSTEM STOP MERGES "+table, load, again)
	}
	queries := clickhousetest.Queries(readManual(t))
	for view := range strings.FieldsSeq(r.sql("", "SELECT name FROM system.tables WHERE database = 'statewalk' AND engine = 'View'")) {
		queries = append(queries, clickhousetest.Query{Title: view, SQL: "SELECT * FROM " + view})
	}
	statements = append(statements, "SET param_campaign = 'ftp'", "SELECT version()")
	first := len(statements)
	for _, query := range queries {
		statements = append(statements, query.SQL)
	}
	answers, err := clickhousetest.AskCurrentEngine(r.ctx, r.dir, statements)
	r.check(err)
	for i, answer := range answers {
		if answer.Error != "" {
			t.Fatalf("%s\n%s", statements[i], answer.Error)
		}
	}
	t.Log("ClickHouse", answers[first-1].Rows)

	// Bytes that are not UTF-8 do not survive Node's strings.
	rows := func(text string) []string {
		return slices.Sorted(strings.Lines(strings.Map(func(r rune) rune {
			if r > '~' {
				return -1
			}
			return r
		}, text)))
	}
	for i, query := range queries {
		old, err := os.ReadFile(export(strings.ReplaceAll(query.SQL, "{campaign:String}", "'ftp'")))
		r.check(err)
		got, want := rows(answers[first+i].Rows), rows(string(old))
		for len(got) > 1 && len(want) > 1 && got[0] == want[0] {
			got, want = got[1:], want[1:]
		}
		if !slices.Equal(got, want) || len(want) == 0 {
			t.Errorf("%s differs from here on\ncurrent: %.600q\n    old: %.600q", query.Title, strings.Join(got, ""), strings.Join(want, ""))
		}
	}
}
