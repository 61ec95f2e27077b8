package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"statewalk/internal/tool/doctor"
)

type diagnosis struct {
	Ready           bool
	Machine, Server []doctor.Check
	Address, Reset  string
	Calls           []string
	Seeds           []struct {
		Messages []struct {
			Reply         string
			Ignored       doctor.Ignored
			UnstableReply bool `json:"unstable_reply"`
		}
	}
}

func (r *rig) diagnose(want int, args string) (d diagnosis, verdicts map[string]doctor.Verdict) {
	r.Helper()
	stdout, _ := r.statewalk("doctor --json " + args).wait(want)
	r.check(json.Unmarshal([]byte(stdout), &d))
	verdicts = map[string]doctor.Verdict{}
	for _, check := range slices.Concat(d.Machine, d.Server) {
		verdicts[check.Name] = check.Verdict
	}
	return d, verdicts
}

func TestDoctorTellsIgnoredMessagesFromThoseThatMatter(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	source, err := os.ReadFile("testdata/patient.c")
	r.check(err)
	r.write("patient.c", string(source))
	r.run(0, "statewalk", "cc", "-O1", "-o", "patient", "patient.c")
	r.writeInput("seeds/a", "mode\n", "# a comment\n", "quiet\n", "fetch\n", "mode\n", "quit\n", "mode\n")
	r.writeInput("seeds/b", "mode\n", "token\n")

	d, verdicts := r.diagnose(0, "-i seeds --real random -t 5000 -- ./patient")
	if !d.Ready || d.Address != "tcp://127.0.0.1/2200" || d.Reset != "prefix" || !slices.Contains(d.Calls, "read") || len(d.Seeds) != 2 {
		t.Fatalf("got %+v", d)
	}
	var ignored []doctor.Ignored
	var unstable []bool
	for _, message := range slices.Concat(d.Seeds[0].Messages, d.Seeds[1].Messages) {
		ignored, unstable = append(ignored, message.Ignored), append(unstable, message.UnstableReply)
	}
	if want := []doctor.Ignored{"", doctor.NoEffect, "", doctor.LikeJunk, "", "", doctor.Undelivered, "", ""}; !slices.Equal(ignored, want) {
		t.Errorf("ignored: %q, want %q", ignored, want)
	}
	if slices.Index(unstable, true) != len(unstable)-1 {
		t.Errorf("only the token is unstable, not %v", unstable)
	}
	for name, want := range map[string]doctor.Verdict{
		"sandbox": doctor.OK, "C compiler": doctor.OK, "edges": doctor.OK, "replies": doctor.Warning, "messages": doctor.Warning,
	} {
		if verdicts[name] != want {
			t.Errorf("%s: %q, want %s", name, verdicts[name], want)
		}
	}

	stdout, _ := r.unchecked().statewalk("doctor -i seeds -t 5000 -- ./patient").wait(0)
	r.contains(stdout, `> fetch\n`, `< what is fetch\n`, "! ignored: answered just as junk is", "3 of 9 ignored", "the same in each of 4 runs", "Nothing was found that stops")

	stdout, _ = r.run(0, "statewalk", "run", "--runs", "1", "--hook", "while read -r _; do echo 6d6f64650a; done", "seeds/b", "--", "./patient")
	r.contains(stdout, "> token\\n\n      the hook made it: mode\\n\n  < mode: ")
	if strings.Count(stdout, "the hook made it") != 1 {
		t.Errorf("a message that the hook left alone is shown twice:\n%s", stdout)
	}
}

func TestDoctorFailsOnWhatStopsFuzzing(t *testing.T) {
	t.Parallel()
	r := newServerRig(t).unchecked()
	// A server that is built needs no compiler, and a machine without either cannot fuzz.
	r.env = append(r.env, "STATEWALK_CC=absent")
	for args, want := range map[string]string{
		"":                                   "C compiler",
		"-i seeds -- ./server exits":         "start",
		"-i seeds -- ./server crashes":       "calibration",
		"-i absent -- ./server":              "seeds",
		"-i seeds -x server -- ./server":     "dictionary",
		"-o server/out -i seeds -- ./server": "disk",
		"-o seeds -- ./server":               "output",
	} {
		d, verdicts := r.diagnose(exitFailure, args)
		for name, verdict := range verdicts {
			if d.Ready || (verdict == doctor.Problem) != (name == want) || verdicts[want] == "" {
				t.Errorf("%s: %s is %s in %+v", args, name, verdict, d)
			}
		}
	}
	_, stderr := r.statewalk("doctor -i seeds").wait(exitUsage)
	r.contains(stderr, "no server command")
}
