package sarif

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"statewalk/internal/bug"
	"statewalk/internal/folder"
	"statewalk/schemas"
)

func listed(file string, line int) folder.Listed {
	f := &schemas.Finding{Outcome: schemas.OutcomeCrash, Signal: 11, Stack: []schemas.Frame{
		{Module: "libc.so.6"}, {Offset: 1, Function: "parse", File: file, Line: line}, {Offset: 2, Function: "main"},
	}}
	bug.Identify(f, 1, "")
	return folder.Listed{ID: f.Signature, Title: f.Title, Line: line, Input: "/repo/out/id:0", Count: 1, Saved: folder.Saved{Finding: f}}
}

func results(t *testing.T, listing ...folder.Listed) []result {
	t.Helper()
	var out bytes.Buffer
	var got log
	if err := Write(&out, listing, "/repo", "1"); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.Version != "2.1.0" || got.Runs[0].Results == nil {
		t.Fatalf("%v: %s", err, &out)
	}
	return got.Runs[0].Results
}

func TestLocations(t *testing.T) {
	for file, want := range map[string]artifact{
		"/repo/build/../my src/a#.c": {"my%20src/a%23.c", rootName},
		"/repository/a.c":            {"file:///repository/a.c", ""},
		"":                           {"out/id:0", rootName},
	} {
		r := results(t, listed(file, 7))[0]
		if at := r.Locations[0].Physical; at.Artifact != want || file != "" && at.Region.StartLine != 7 || r.RuleID != "SIGSEGV" || len(r.Stacks[0].Frames) != 3 {
			t.Errorf("%q gives %+v in %+v", file, at, r)
		}
	}
}

func TestFingerprintsOutlastEdits(t *testing.T) {
	prints := func(a, b int) (string, string) {
		r := results(t, listed("/repo/a.c", a), listed("/repo/a.c", b))
		return fmt.Sprint(r[0].Fingerprints), fmt.Sprint(r[1].Fingerprints)
	}
	first, second := prints(10, 20)
	if movedSecond, movedFirst := prints(25, 13); first == second || movedFirst != first || movedSecond != second {
		t.Errorf("%s and %s became %s and %s", first, second, movedFirst, movedSecond)
	}
}

func TestKnownFindingsAreSuppressedAndFixedOnesAbsent(t *testing.T) {
	known, fixed := listed("a.c", 1), listed("a.c", 2)
	known.Known, fixed.Recheck = true, &folder.Recheck{Verdict: folder.Fixed}
	if r := results(t, known, fixed); len(r) != 1 || len(r[0].Suppressions) != 1 || len(results(t)) != 0 {
		t.Errorf("got %+v", r)
	}
}
