package archiver_test

import (
	"errors"
	"strings"
	"testing"

	"statewalk/archiver"
)

func TestQueriesChangeNothing(t *testing.T) {
	r := newRig(t)
	r.copy(ftp, sampleLog(t))
	for _, query := range []string{
		"DROP TABLE typed_paths", "TRUNCATE TABLE raw_events", "INSERT INTO schema_versions SELECT 9", "INSERT INTO schema_versions VALUES (9)",
		"CREATE TABLE t (x UInt8) ENGINE = Memory", "ALTER TABLE typed_paths DELETE WHERE 1", "SET readonly = 0", "SYSTEM SHUTDOWN",
		"SELECT 1 SETTINGS readonly = 0", "SELECT 1; DROP TABLE typed_paths", "RENAME TABLE raw_dumps TO x",
	} {
		if err := r.Query(t.Context(), query, "", new(answer)); !errors.Is(err, archiver.ErrQuery) {
			t.Errorf("%s: got %v", query, err)
		}
	}
	r.expectSampleLog()
	check(t, r.Exec(t.Context(), "CREATE TABLE the_archiver_still_writes (x UInt8) ENGINE = Memory"))
}

func TestQueryErrorsNameTheirCause(t *testing.T) {
	r := newRig(t)
	for query, want := range map[string]string{
		"SELECT 1 1": "Syntax error", "SELEC 1": "starts with SELECT", "SELECT nope FROM states": "nope", "SELECT * FROM nowhere": "SHOW TABLES",
		"DROP TABLE states": "read-only", "SELECT {campaign:String}": "no campaign is named",
		"SELECT intDiv(1, 70000 - number) FROM system.numbers": "Division by zero",
		"USE system": "read-only", "SELECT 1 FORMAT JSON; -- why": "--format", "SELECT 1 INTO OUTFILE 'x'": "--format",
	} {
		if err := r.Query(t.Context(), query, "", new(answer)); !errors.Is(err, archiver.ErrQuery) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

func TestTotalsAndDates(t *testing.T) {
	connect(t).expect("SELECT materialize(toDate('2020-01-02')) AS format, count() GROUP BY format WITH TOTALS ORDER BY format DESC", "2020-01-02 1|1970-01-01 1")
}

func TestCampaignParameterStaysText(t *testing.T) {
	r := connect(t)
	const name = `x' OR 1 -- \`
	var a answer
	check(t, r.Query(t.Context(), "SELECT {campaign:String}, /* it's */ 'a\\'{campaign:String}?', -- it's\n{ campaign }", name, &a))
	if want := name + " a'{campaign:String}? " + name; len(a.rows) != 1 || a.rows[0] != want {
		t.Errorf("got %q, want %q", a.rows, want)
	}
}
