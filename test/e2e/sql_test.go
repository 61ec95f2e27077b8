package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"statewalk/internal/log/status"
	"statewalk/test/clickhousetest"
)

func readManual(t *testing.T) string {
	manual, err := os.ReadFile("../../docs/sql.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(manual)
}

// twoCampaigns fills a shared archive so that each documented query has an answer for the campaign ftp in out.
func twoCampaigns(t *testing.T) (*rig, *clickhousetest.Server) {
	r := newServerRig(t)
	server := r.useClickHouse()
	r.writeInput("seeds/crash", "login\n", "=1+1\x1b[2J'\xff\n", "crash now\n")
	r.statewalk("fuzz -i seeds -o other --name other --time 1s -- ./server").wait(0)
	r.fuzzUntil("-i seeds --name ftp -- ./server", func(now status.Status) bool { return grown(now) && now.Crashes > 0 })
	r.replay("out --epsilon 20")
	return r, server
}

func TestDocumentedQueries(t *testing.T) {
	t.Parallel()
	r, _ := twoCampaigns(t)
	now, manual := r.status("out"), readManual(t)
	// Each answer has a line that fits.
	want := []string{
		`1\t[\d.]+\t\d+\t1\t.*`, `\d+\t\d+\tlogi\t\d+`, `(live|earlier-\d+)\t\[0,.*\]\t\d+\tcrash now\\n\t\d+`, `SIGABRT.*\t1\tlogin\\n\twelcome\\n`, `0\t\d+\t\d+\t\d+`, `1\t1\t\d+`,
		fmt.Sprintf(`\d+0\t%d`, now.Edges), `[\w -]+\t\d+\t[1-9]\d*\t[\d.]+`, fmt.Sprintf(`ftp\t\d+\t%d\t%d\t\d+`, now.Executions, now.Edges), `0\t\[0\]\t\d+`,
	}
	queries := clickhousetest.Queries(manual)
	if len(queries) != len(want) {
		t.Fatalf("the manual has %d queries", len(queries))
	}
	for i, query := range queries {
		if got := r.sql("out", query.SQL); !regexp.MustCompile(`(?m)^` + want[i] + `$`).MatchString(got) {
			t.Errorf("%s\n%s\nhas no line like %s", query.Title, got, want[i])
		}
	}

	documented := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| [^|`]+ \\| (`.*) \\|$").FindAllStringSubmatch(manual, -1) {
		documented[row[1]] = strings.Split(strings.ReplaceAll(row[2], "`", ""), ", ")
	}
	views := r.sql("out", `SELECT table, arrayStringConcat(groupArray(name), ' ') FROM system.columns WHERE database = 'statewalk' AND name != 'campaign'
		AND table IN (SELECT name FROM system.tables WHERE engine = 'View') GROUP BY table`)
	for line := range strings.Lines(views) {
		columns := strings.Fields(line)
		if !slices.Equal(columns[1:], documented[columns[0]]) {
			t.Errorf("the manual gives %s the columns %q, and it has %q", columns[0], documented[columns[0]], columns[1:])
		}
		delete(documented, columns[0])
	}
	if len(documented) > 0 {
		t.Errorf("these views do not exist: %v", documented)
	}
}

func TestSQLFormatsAndSources(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	r.writeInput("seeds/hostile", "=1+1\x1b[2J'\xff\n")
	r.fuzzUntil("-i seeds -- ./server", grown)
	const query = "-- a comment\r\nSELECT DISTINCT message, reply, NULL AS none, (-1, 'a') AS pair FROM messages " +
		"WHERE message LIKE '=1+1%' AND execution IN (SELECT execution FROM executions WHERE task = 'calibrate' AND reason = 'requested');\r\n"
	r.write("query.sql", "\ufeff"+strings.ReplaceAll(query, "\r\n", "\r"))

	table, _ := r.run(0, "statewalk", "sql", "out", "--", query)
	r.contains(table, `=1+1\x1b[2J'\xff\n`, "NULL", "[-1,'a']")
	stdout, _ := r.statewalk("sql out -f query.sql --format csv").wait(0)
	records, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
	if err != nil || len(records) != 2 || records[0][1] != "reply" || records[1][0] != `\x3d1+1\x1b[2J'\xff\n` {
		t.Errorf("the CSV is %q, %v", records, err)
	}
	var rows []struct{ Message string }
	stdout, _ = r.shell(0, "statewalk sql out --format json < query.sql")
	if err := json.Unmarshal([]byte(stdout), &rows); err != nil || len(rows) != 1 || rows[0].Message != "=1+1\x1b[2J'\\xff\n" {
		t.Errorf("the JSON is %s, %v", stdout, err)
	}
	_, stderr := r.run(exitFailure, "statewalk", "sql", "out", "DROP TABLE raw_events")
	r.contains(stderr, "read-only")
	_, stderr = r.run(exitFailure, "statewalk", "sql", "out", "SELECT toUInt8(message) FROM messages WHERE message LIKE '=1+1%'")
	r.contains(stderr, "the query failed", `\x1b`)
	stdout, _ = r.shell(0, "statewalk sql out 'SELECT number FROM system.numbers' --format tsv | head -n 2")
	r.contains(stdout, "number\n0\n")
	r.await("the private server to end", func() bool { return len(r.processes()) == 0 })
}

func TestSQLServesUsersWhoMayOnlyRead(t *testing.T) {
	t.Parallel()
	r := newRig(t).unchecked()
	server := r.useClickHouse()
	r.unpack("campaign-1dcccce-paper.tar.gz")
	executions := r.sql("out", "SELECT count() FROM executions")
	r.replay("out --epsilon 7 --clickhouse off")
	for level := 1; level <= 2; level++ {
		r.env = append(r.env, archiveVariable+"="+server.ReaderURL(level))
		r.expect("", "SELECT count() FROM executions", executions)
		stdout, stderr := r.run(0, "statewalk", "sql", "out", "SELECT count() FROM executions")
		r.contains(stdout+stderr, executions, "the archive may be behind")
	}
}
