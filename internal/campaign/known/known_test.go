package known

import (
	"strings"
	"testing"

	"statewalk/internal/folder"
	"statewalk/schemas"
)

func listing() folder.Listing {
	return folder.Listing{
		{ID: "0123456789ab-10", Title: "SIGSEGV in parse (s.c:10)", Function: "parse"},
		{ID: "0123456789ab-20", Title: "SIGSEGV in parse (s.c:20)", Function: "parse"},
		{ID: "ffffffffffff-7", Title: "SIGABRT in die (s.c:3), called from A::operator[] (s.c:7)", Function: "A::operator[]"},
	}
}

func TestMark(t *testing.T) {
	for file, want := range map[string]string{
		"":                                     "---",
		"0123456789ab-20":                      "-k-",
		"crash-0123456789AB-20 # folder":       "-k-",
		"0123456789ab-20  crash  3  3/3 title": "-k-",
		"0123456789ab":                         "kk-",
		"0123456789ab-12":                      "k--",
		"0123456789ab-12\n0123456789ab-10":     "kk-",
		"0123456789ab-10\n0123456789ab-10":     "k--",
		"SIGSEGV in parse (s.c:20)":            "-k-",
		"SIGSEGV in parse (s.c:15)":            "k--",
		"SIGSEGV in parse (s.c)":               "kk-",
		"SIGSEGV  in parse":                    "kk-",
		"pars":                                 "---",
		"die":                                  "---",
		"SIGABRT *":                            "--k",
		"\ufeff# parse\r\n\r\n A::operator[]\t# why\r\n": "--k",
		"\xff\xfep\x00a\x00r\x00s\x00e\x00":              "kk-",
		`[{"id": "ffffffffffff-9", "kind": "crash"}]`:    "--k",
	} {
		list, err := Parse([]byte(file))
		findings, got := listing(), ""
		list.Mark(findings)
		for _, f := range findings {
			got += map[bool]string{true: "k", false: "-"}[f.Known]
		}
		if err != nil || got != want {
			t.Errorf("%q marks %s (%v), want %s", file, got, err, want)
		}
	}
}

func TestTheFolderOfAnyKindOfFindingNamesIt(t *testing.T) {
	for _, finding := range []schemas.Finding{
		{Outcome: schemas.OutcomeCrash}, {Outcome: schemas.OutcomeHang}, {Outcome: schemas.OutcomeCrash, Fault: schemas.FaultExit},
	} {
		for _, id := range []string{"0123456789ab-20", "ffffffffffff-7"} {
			name := finding.Label() + "-" + id
			list, err := Parse([]byte(name))
			findings := listing()
			list.Mark(findings)
			for _, f := range findings {
				if err != nil || f.Known != (f.ID == id) {
					t.Errorf("%s marks %s as known: %v (%v)", name, f.ID, f.Known, err)
				}
			}
		}
	}
}

func TestBadListsAreRefused(t *testing.T) {
	for file, want := range map[string]string{"parse\n\x00\x01": "line 2", `[{"id":`: "--json", `[{}]`: "no id"} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", file, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("\ufeff# c\r\n0123456789ab-20 x\nSIG* in parse (s.c:1)\n"))
	f.Add([]byte(`[{"id":"a"}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := Parse(data)
		if unused := list.Mark(listing()); err != nil && list != nil || len(unused) > len(list) {
			t.Errorf("%d entries, %d unused, %v", len(list), len(unused), err)
		}
		for _, entry := range list {
			if entry.Text == "" || entry.Line < 1 {
				t.Errorf("the entry %+v", entry)
			}
		}
	})
}
