package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"statewalk/internal/log/status"
)

type explanation struct {
	Method string
	States []struct {
		ID    int
		Label string
		Input struct {
			File     string
			Messages []string
		}
	}
	Transitions []transition
	Differences []difference
}

type difference struct{ Name, From, To string }

type transition struct {
	From, To int
	FromSeed bool `json:"from_seed"`
	Message  string
}

func (t transition) logsIn() bool {
	return t.FromSeed && strings.HasPrefix(t.Message, "PASS") && t.From != t.To
}

func (r *rig) explain(args string) (answer explanation) {
	r.Helper()
	stdout, _ := r.statewalk("explain --json " + args).wait(0)
	r.check(json.Unmarshal([]byte(stdout), &answer))
	return answer
}

func TestExplainNamesWhatALoginChanges(t *testing.T) {
	t.Parallel()
	r := newVaultRig(t).unchecked()
	const out = "out"
	fuzzer := r.statewalk("fuzz -i seeds -o out --seed 1 --clickhouse off -- ./server")
	fuzzer.await(out, func(now status.Status) bool { return now.States >= 2 })
	if running := r.explain(out); running.Method != "learned" {
		t.Errorf("while it runs: %+v", running)
	}
	fuzzer.interrupt()
	// An interruption may come while the corpus is run for the states of a revision. A time limit waits for that.
	r.statewalk("fuzz -o out --time 100ms").wait(0)
	all := r.explain(out)
	login := slices.IndexFunc(all.Transitions, transition.logsIn)
	if login < 0 {
		t.Fatalf("no PASS changes the state: %+v", all)
	}
	ends := fmt.Sprint(out, " ", all.Transitions[login].From, " ", all.Transitions[login].To)
	pair := r.explain(ends)
	if !slices.Equal(pair.Differences, []difference{{"session.phase", "NAMED", "LOGGED_IN"}}) {
		t.Errorf("the differences are %+v", pair.Differences)
	}
	inside := pair.States[1]
	// Fuzzing may find one message that is long enough for the server to read it as both.
	said := strings.Join(inside.Input.Messages, "")
	logsIn := len(inside.Input.Messages) <= 2 && strings.Contains(said, "USER") && strings.Contains(said, "PASS")
	if inside.Label != "phase=LOGGED_IN" || !logsIn || !strings.Contains(r.read(inside.Input.File), "PASS") {
		t.Errorf("the state after the login is %+v", inside)
	}
	shown, _ := r.statewalk("explain " + ends).wait(0)
	r.contains(shown, inside.Label, "session.phase: NAMED → LOGGED_IN", "heap block", "> PASS x", inside.Input.File)
	r.contains(r.read(out+"/ipsm.dot"), fmt.Sprintf(`[label="%d\nphase=LOGGED_IN"]`, inside.ID), `[label="PASS x`)

	for args, want := range map[string]string{
		out + " 1 two": `"two" is not the number of a state`, out + " 1 2 3": "at most 3", "": "name its folder",
		out + " 1 --campaign c": "not both", out + " --inference earlier-1": "state_values",
	} {
		_, stderr := r.statewalk("explain " + args).wait(exitUsage)
		r.contains(stderr, want)
	}
	for args, want := range map[string]string{out + " 1 9999": "no state 9999", "seeds 1 2": "no campaign folder", out + " --inference other": "no replay named other"} {
		_, stderr := r.statewalk("explain " + args).wait(exitFailure)
		r.contains(stderr, want)
	}
}
