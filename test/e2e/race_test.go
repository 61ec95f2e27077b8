package e2e

import (
	"regexp"
	"strings"
	"testing"

	"statewalk/internal/log/status"
)

func newRaceRig(t *testing.T) *rig {
	t.Helper()
	r := newRig(t).unchecked()
	r.compile("statewalk cc -O1 -pthread", "server", "race.c")
	r.writeInput("seeds/a", "HELLO\n", "PUT\n", "PUT\n", "EXPIRE\n", "PUT\n")
	return r
}

func TestARaceIsFoundAndReproducesUnderItsSchedule(t *testing.T) {
	t.Parallel()
	r := newRaceRig(t)
	r.statewalk("fuzz -i seeds -o out --seed 1 --clickhouse off -d --until-crash --fail-on-finding -- ./server").wait(exitFinding)

	f := r.onlyFinding()
	// Minimising tries only a few seeds for each smaller input, so a needless message may stay.
	if f.Function != "expire" || f.Schedule == "" || f.Rate != 1 || !f.Minimal || !regexp.MustCompile(`(?s)PUT.*EXPIRE`).MatchString(r.messages(f.Input)) {
		t.Fatalf("the finding is %+v", f)
	}
	r.contains(r.read(f.Folder+"/report.txt"), "the order of threads, which --schedule "+f.Schedule)
	shown, _ := r.shell(exitFinding, r.path(f.Folder)+"/reproduce.sh --runs 10")
	r.contains(shown, "crash in 10 of 10 runs")
	r.statewalk("run --reset fork --schedule " + f.Schedule + " " + f.Input + " -- ./server").wait(exitFinding)

	// The messages at the end change nothing before them, so the schedule holds for this input too.
	r.writeInput("longer", append(strings.Split(r.messages(f.Input), "|"), "PUT\n", "HELLO\n")...)
	shown, _ = r.statewalk("minimize longer -o smaller --schedule " + f.Schedule + " -- ./server").wait(0)
	r.contains(shown, "with --schedule ")
	if smaller := r.messages("smaller"); strings.Count(smaller, "|") >= f.Messages || !strings.Contains(smaller, "EXPIRE") {
		t.Errorf("%q was minimised to %q", r.messages("longer"), smaller)
	}
}

func TestADeadlockUnderAScheduleIsAHangWithBothStacks(t *testing.T) {
	t.Parallel()
	r := newRaceRig(t)
	r.fuzzUntil("-i seeds --clickhouse off -d -- ./server deadlock", func(now status.Status) bool { return now.Hangs > 0 })
	f := r.findings("out")[0]
	if f.Kind != "hang" || f.Schedule == "" || f.Rate != 1 {
		t.Fatalf("the finding is %+v", f)
	}
	r.contains(r.read(f.Folder+"/report.txt"), "Another thread:", " sweep ", " expire ")
	shown, _ := r.shell(exitFinding, r.path(f.Folder)+"/reproduce.sh -t 100")
	r.contains(shown, "another thread:")
}
