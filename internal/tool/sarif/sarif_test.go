package sarif

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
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

func written(t *testing.T, listing ...folder.Listed) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, listing, "/repo", "1"); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func results(t *testing.T, listing ...folder.Listed) []result {
	t.Helper()
	out := written(t, listing...)
	var got log
	if err := json.Unmarshal(out, &got); err != nil || got.Version != "2.1.0" || got.Runs[0].Results == nil {
		t.Fatalf("%v: %s", err, out)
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
	known.Known, fixed.Recheck = true, &folder.Recheck{Verdict: schemas.VerdictFixed}
	if r := results(t, known, fixed); len(r) != 1 || len(r[0].Suppressions) != 1 || len(results(t)) != 0 {
		t.Errorf("got %+v", r)
	}
}

// valueAt follows keys and indices through JSON, so that a test spells them as a reader does.
func valueAt(t *testing.T, data []byte, path string) (value any) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	for key := range strings.SplitSeq(path, ".") {
		if index, err := strconv.Atoi(key); err == nil {
			value = value.([]any)[index]
		} else {
			value = value.(map[string]any)[key]
		}
	}
	return value
}

func TestRulesHaveWhatCodeScanningShows(t *testing.T) {
	for fault, want := range map[string]struct{ severity, says string }{
		"heap-buffer-overflow": {"9.0", "outside"}, "stack smashing": {"9.0", "outside"}, "index out of bounds": {"9.0", "outside"},
		"heap-use-after-free": {"9.0", "freed"}, "double free": {"9.0", "freed"}, "heap corruption": {"9.0", "outside"},
		"stack-overflow": {"7.5", "stack"}, "SIGSEGV": {"7.5", "address"}, "load of null pointer": {"7.5", "address"},
		"SIGFPE": {"7.5", "divide"}, "signed integer overflow": {"5.3", "undefined"}, "Assertion": {"7.5", "abort"},
		"use-of-uninitialized-value": {"6.5", "never written"}, "exit": {"7.5", "exit"}, bug.FaultHang: {"7.5", "stop answering"},
		bug.FaultMemory: {"7.5", "limit"}, bug.FaultLeak: {"5.3", "never frees"}, "SIGILL": {"7.5", "crash"},
	} {
		f := listed("a.c", 1)
		f.Saved.Fault = fault
		out := written(t, f)
		for path, part := range map[string]string{
			"fullDescription.text": want.says, "help.text": "reproduce.sh", "properties.security-severity": want.severity, "properties.tags.0": "security",
		} {
			if got, _ := valueAt(t, out, "runs.0.tool.driver.rules.0."+path).(string); !strings.Contains(got, part) {
				t.Errorf("%s: %s is %q, want %q in it", fault, path, got, part)
			}
		}
	}
}

func TestTheStackIsACodeFlow(t *testing.T) {
	f := listed("/repo/a.c", 7)
	f.Saved.Stack = append(f.Saved.Stack, schemas.Frame{Function: "serve", File: "/repo/b.c", Line: 30})
	out := written(t, f, listed("", 0))
	for path, want := range map[string]any{
		"0.location.message.text": "serve", "0.location.physicalLocation.artifactLocation.uri": "b.c",
		"1.location.message.text": "parse", "1.location.physicalLocation.region.startLine": 7.0,
	} {
		if got := valueAt(t, out, "runs.0.results.0.codeFlows.0.threadFlows.0.locations."+path); got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
	// The schema allows no flow without a step.
	if got := valueAt(t, out, "runs.0.results.1.codeFlows"); got != nil {
		t.Errorf("a stack without lines gives %v", got)
	}
}
