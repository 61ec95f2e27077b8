package table

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func render(t *testing.T, format string, names []string, rows ...[]any) string {
	t.Helper()
	var out strings.Builder
	w, err := New(&out, format, true)
	if err == nil {
		err = w.Columns(names)
	}
	for _, row := range rows {
		values := make([]reflect.Value, len(row))
		for i := range row {
			values[i] = reflect.ValueOf(&row[i]).Elem()
		}
		if err == nil {
			err = w.Row(values)
		}
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	names := []string{"n", "what", "=more"}
	rows := [][]any{
		{-12, "USER a,\"b\"\r\n", []string{"it's", "\xff"}},
		{uint64(math.MaxUint64), time.Unix(0, 0), map[string]*big.Int{"k": big.NewInt(5)}},
		{math.NaN(), (*string)(nil), []any{float32(0.1), true}},
	}
	for format, want := range map[string]string{
		"table": `                   n  what                 =more
--------------------  -------------------  ----------------
                 -12  USER a,"b"\r\n       ['it\'s','\xff']
18446744073709551615  1970-01-01 00:00:00  {'k':5}
                 NaN  NULL                 [0.1,true]
`,
		"tsv": "n\twhat\t\\x3dmore\n-12\tUSER a,\\x22b\"\\r\\n\t['it\\'s','\\xff']\n18446744073709551615\t1970-01-01 00:00:00\t{'k':5}\nNaN\tNULL\t[0.1,true]\n",
		"csv": `n,what,\x3dmore
-12,"USER a,\x22b""\r\n","['it\'s','\xff']"
18446744073709551615,1970-01-01 00:00:00,{'k':5}
NaN,NULL,"[0.1,true]"
`,
		"json": `[
{"n":-12,"what":"USER a,\"b\"\r\n","=more":["it's","\\xff"]},
{"n":18446744073709551615,"what":"1970-01-01 00:00:00","=more":{"k":5}},
{"n":null,"what":null,"=more":[0.1,true]}
]
`,
	} {
		if got := render(t, format, names, rows...); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
	if got := render(t, "json", names); got != "[]\n" {
		t.Errorf("no rows give %q", got)
	}
}

func TestLongTableKeepsEveryRow(t *testing.T) {
	rows := make([][]any, measuredRows+5)
	for i := range rows {
		rows[i] = []any{i}
	}
	if lines := strings.Fields(render(t, "table", []string{"n"}, rows...)); len(lines) != len(rows)+2 || lines[len(lines)-1] != strconv.Itoa(len(rows)-1) {
		t.Errorf("got %d lines", len(lines))
	}
}

func TestHostileStringsStayTextAndLoseNothing(t *testing.T) {
	const seed = 1
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	pieces := []string{"=", "+", "-", "@", "＝", "\"", ",", ";", " ", "\t", "\r", "\n", "\x1b[2J", "\u009b", "\u202e", "\xff", "\\", "'", "é", "A1", "\x00"}
	formula := regexp.MustCompile(`(^|[,;\t]) *[-=+@＝]`)
	for range 3000 {
		var s string
		for range random.IntN(6) {
			s += pieces[random.IntN(len(pieces))]
		}
		for _, format := range []string{"table", "tsv", "csv", "json"} {
			out := render(t, format, []string{"c"}, []any{s})
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Fatalf("%s of %q: %q", format, s, out)
			}
			cell := strings.TrimSuffix(strings.TrimPrefix(out, "c\n"), "\n")
			switch format {
			case "json":
				var back []map[string]string
				if err := json.Unmarshal([]byte(out), &back); err != nil || back[0]["c"] != strings.ReplaceAll(s, "\xff", `\xff`) {
					t.Fatalf("json of %q: %s, %v", s, out, err)
				}
			case "csv":
				records, err := csv.NewReader(strings.NewReader(out)).ReadAll()
				if err != nil || len(records) != 2 {
					t.Fatalf("csv of %q: %q, %v", s, out, err)
				}
				cell = records[1][0]
				fallthrough
			case "tsv":
				back, err := strconv.Unquote(`"` + strings.ReplaceAll(cell, `"`, `\"`) + `"`)
				if err != nil || back != s || formula.MatchString(cell) || strings.HasPrefix(cell, `"`) {
					t.Fatalf("%s of %q: %q, %v", format, s, cell, err)
				}
			}
		}
	}
}

func TestAbandonedAnswerEndsWithAWholeRowOrLeavesNothing(t *testing.T) {
	var out strings.Builder
	w, err := New(&out, "csv", true)
	for _, rows := range []int{3, 3000} {
		err = errors.Join(err, w.Columns([]string{"n"}))
		for range rows {
			err = errors.Join(err, w.Row([]reflect.Value{reflect.ValueOf(123456)}))
		}
		if printed := w.Abandon(); err != nil || printed != (rows > 3) {
			t.Fatalf("after %d rows: %v, %v", rows, printed, err)
		}
	}
	if out.String() != "n\n"+strings.Repeat("123456\n", 3000) {
		t.Errorf("got %d bytes", out.Len())
	}
}

func TestColumnsLineUpWithWideAndCombiningCharacters(t *testing.T) {
	want := "a     b\n----  -\n日本  x\ne\u0301     y\n"
	if got := render(t, "table", []string{"a", "b"}, []any{"日本", "x"}, []any{"e\u0301", "y"}); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
