package folder

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"statewalk/schemas"
)

func runTool(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return string(out)
}

func TestAFLWhatsupReadsACampaignAtAnyTime(t *testing.T) {
	f := mustClaim(t, t.TempDir())
	p := project(t, f, nil)
	var out string
	for _, record := range history() {
		check(t, p.Apply(record))
		check(t, p.Flush(time.Now(), true))
		out = runTool(t, "afl-whatsup", "-s", f.Path())
	}
	out += runTool(t, "afl-whatsup", f.Path())
	for _, want := range []string{"Fuzzers alive : 1", "Crashes saved : 1", "items 0/2"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is missing from\n%s", want, out)
		}
	}
	// Newer versions look for this file.
	_, err := os.Stat(f.join("fuzzer_setup"))
	check(t, err)
}

func TestAFLPlotDrawsAShortCampaign(t *testing.T) {
	f := mustClaim(t, t.TempDir())
	p := project(t, f, nil)
	for _, record := range history() {
		if record.Time.Unix() < startTime+6 {
			check(t, p.Apply(record))
		}
	}
	check(t, p.Apply(schemas.Record{Position: 100, Time: time.Unix(startTime+6, 0), Event: &schemas.Stopped{}}))
	check(t, p.Flush(time.Now(), false))
	plots := t.TempDir()
	out := runTool(t, "afl-plot", f.Path(), plots)
	for _, name := range []string{"edges.png", "exec_speed.png", "high_freq.png", "low_freq.png"} {
		if info, err := os.Stat(filepath.Join(plots, name)); err != nil || info.Size() == 0 || strings.Contains(out, "no valid points") {
			t.Errorf("%s is not drawn: %v\n%s", name, err, out)
		}
	}
}
