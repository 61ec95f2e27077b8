package main

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"statewalk/bench/internal/rig"
)

func TestSpreadWithRunsThatNeverCrash(t *testing.T) {
	for want, times := range map[string][]moment{
		"4 s":                  {4},
		"3 s (2 s to 4 s)":     {4, 2},
		"4 s (2 s to never)":   {never, 2, 4},
		"never (2 s to never)": {2, never},
		"never":                {never, never},
	} {
		var runs []result
		for _, at := range times {
			runs = append(runs, result{fuzzing: fuzzing{FirstCrash: at}})
		}
		if got := spreadText(rig.SpreadOf(runs, func(r result) moment { return r.FirstCrash }), moment.String); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAKeptResultIsNotComputedAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fuzzing.json")
	want := fuzzing{Executions: 7, FirstCrash: never}
	fail := func() fuzzing { return rig.Must(fuzzing{}, errors.New("failed")) }
	if err := rig.Try(func() { kept(path, fail) }); err == nil {
		t.Fatal("the failure was lost")
	}
	for _, computed := range []fuzzing{want, {}} {
		got := kept(path, func() fuzzing { return computed })
		if got.Executions != want.Executions || got.FirstCrash != never {
			t.Fatalf("got %+v", got)
		}
	}
}

func measured(subject, arm string, executions int64, resumed float64, early, final int) result {
	return result{
		Subject: subject, Arm: arm,
		fuzzing:  fuzzing{lifetime: lifetime{Seconds: 100}, Executions: executions, Messages: 4 * executions, ResumedShare: resumed, FirstCrash: never},
		coverage: coverage{Curve: []point{{0, 100}, {5, early}, {100, final}}, Branches: 1000},
	}
}

func TestReport(t *testing.T) {
	arms, err := parseArms("statewalk,aflnet,stateafl", peers{aflnet: "a", stateafl: "s"})
	if err != nil {
		t.Fatal(err)
	}
	r := newReport(100, []subject{{name: "a&b"}, {name: "c"}, {name: "unfinished"}}, arms, []result{
		measured("a&b", "statewalk", 100_000, 0.5, 150, 180),
		measured("a&b", "statewalk", 200_000, 0.5, 150, 200),
		measured("a&b", "statewalk", 400_000, 0.5, 120, 260),
		measured("a&b", "aflnet", 2000, 0, 100, 150),
		measured("a&b", "stateafl", 1000, 0, 100, 100),
		measured("c", "statewalk", 400_000, 0.5, 105, 110),
		measured("c", "aflnet", 1000, 0, 100, 110),
		measured("c", "stateafl", 1000, 0, 100, 120),
	})
	dir := t.TempDir()
	var text strings.Builder
	if err := r.save(dir, &text); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"| statewalk | 3 | 2,000 (1,000 to 4,000) | 8,000 (4,000 to 16,000) | 50% | 200 (180 to 260) | 100 (80 to 160) | never |",
		"| Branches of 1,000 | Seeds | 5 s | 100 s |",
		"| aflnet (better peer) | 100× | 100× | 50× | 1.33× | 2× | 5 s (5 s to 100 s) | 5% |",
		"| stateafl | 200× | 200× | 100× | 2× | 100× | 0 s | 0% |",
		"| stateafl (better peer) | 400× | 400× | 200× | 0.917× | 0.5× | never | - |",
		"| aflnet | 200× | 200× | 100× | 1.15× | 1.41× | 1.26× to 1.79× | a&b, c |",
		"| the better of AFLNet and StateAFL | 200× | 200× | 100× | 1.11× | 1× | 0.894× to 1.26× | a&b, c |",
	} {
		if !strings.Contains(text.String(), want+"\n") {
			t.Errorf("no line %q in:\n%s", want, &text)
		}
	}
	for name, want := range map[string]int{"a&b-coverage.svg": 3, "c-speed.svg": 0} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		var svg struct {
			Curves []struct{} `xml:"polyline"`
		}
		if err := xml.Unmarshal(data, &svg); err != nil || len(svg.Curves) != want || strings.Contains(string(data), "NaN") {
			t.Errorf("%s: %v, %d curves:\n%s", name, err, len(svg.Curves), data)
		}
	}
}
