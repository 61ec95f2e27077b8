//go:build currentengine

package archiver_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"statewalk/archiver"
	"statewalk/test/clickhousetest"
)

func TestCurrentEngineReachesNoFile(t *testing.T) {
	const secret = "hunter2"
	path := filepath.Join(t.TempDir(), "secret.csv")
	check(t, os.WriteFile(path, []byte(secret+"\n"+secret+"\n"), 0o600))
	file := "'" + path + "', 'CSVWithNames'"
	// Each of these shows the file to a user whose profile has readonly=2.
	leaks := []string{
		"DESCRIBE `fil\\x65`(" + file + ")", "DESCRIBE /* /* */ ' */ file(" + file + ") -- '", "SELECT file('" + path + "')",
		"SELECT * APPLY file FROM (SELECT '" + path + "')", "SELECT * APPLY(file) FROM (SELECT '" + path + "')",
	}
	for _, spelling := range spellings {
		if strings.HasPrefix(spelling, "DESCRIBE") {
			leaks = append(leaks, spell(spelling, "file", file))
		}
	}
	answers, err := clickhousetest.AskCurrentEngine(t.Context(), t.TempDir(), append([]string{archiver.TableFunctionsQuery, "SET readonly = 2"}, leaks...))
	check(t, err)
	functions := map[string]bool{}
	for line := range strings.Lines(answers[0].Rows) {
		name, ordinary, _ := strings.Cut(line, "\t")
		functions[name] = ordinary == "1\n"
	}
	admitted := []string{"SET readonly = 2"}
	for i, query := range leaks {
		if answer := answers[2+i]; !strings.Contains(answer.Rows, secret) {
			t.Errorf("%s proves nothing, since it gives %+v", query, answer)
		}
		if query, err := archiver.Admit(query, functions); err == nil {
			admitted = append(admitted, query)
		}
	}
	for name := range functions {
		for _, spelling := range spellings {
			if query, err := archiver.Admit(spell(spelling, name, "1"), functions); err == nil {
				t.Errorf("%s is admitted", query)
			}
		}
	}
	// format is a table function too.
	query, err := archiver.Admit("SELECT 1, format('{}!', dummy) FROM system.one WHERE format('{}', 1) = '1' ORDER BY 1, format('{}', dummy) # why", functions)
	check(t, err)
	answers, err = clickhousetest.AskCurrentEngine(t.Context(), t.TempDir(), append(admitted, query))
	check(t, err)
	for i, query := range admitted {
		if strings.Contains(answers[i].Rows+answers[i].Error, secret) {
			t.Errorf("%s shows the file", query)
		}
	}
	if last := answers[len(admitted)]; last.Rows != "1\t0!\n" {
		t.Errorf("%s gives %+v", query, last)
	}
}
