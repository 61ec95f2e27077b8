package main

import (
	"os"
	"path/filepath"
	"testing"

	"statewalk/internal/replay"
	"statewalk/internal/status"
	"statewalk/schemas"
)

// The folder stands for users' campaigns of format 1, so it is never made again.
// It is three sessions on testdata/server.c, with a crash and a stored replay. The
// executions of the first two are only in its private archive, which lacks the third.
func TestStoredCampaignOpensResumesAndReplays(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	packed, err := filepath.Abs("testdata/campaign-1.tar.gz")
	r.check(err)
	r.run(0, "tar", "--no-same-owner", "-xzf", packed)
	entries := r.files(queue)
	for _, projection := range []string{"out/status.json", queue} {
		r.check(os.RemoveAll(r.path(projection)))
	}

	stored := r.status("out")
	if stored.Campaign != "stored" || stored.Sessions != 3 || stored.Executions != 3241 || stored.Corpus != 23 || stored.Edges != 25 || stored.Crashes != 1 {
		t.Errorf("the status is %+v", stored)
	}
	want := replay.Summary{Inference: "live", Method: schemas.MethodPaper, Epsilon: 5, Executions: 252, States: 2, Transitions: 5, StatesSeen: 2}
	if got := r.replay("out"); got != want {
		t.Errorf("the replay gives %+v", got)
	}
	r.checkEvicted()
	r.expect("out", "SELECT countIf(inference = 'live'), countIf(inference = 'epsilon-200') FROM paths", 252, 235)
	r.expect("out", "SELECT stack[length(stack)] != '', input[2] FROM findings", 1, `crash now\n`)

	whole := func(now status.Status) bool { return now.Edges >= now.SeedEdges && now.SeedEdges > 0 && now.States > 0 }
	r.contains(r.fuzzUntil("-- ./server", whole), "resuming the campaign")
	if got := r.checkReplay("out"); got.Executions <= want.Executions {
		t.Errorf("after resuming, the replay gives %+v", got)
	}
	r.contains(r.fuzzUntil("--adopt epsilon-200 -- ./server", whole), "epsilon-200")
	now := r.files(queue)
	for name, data := range entries {
		if now[name] != data {
			t.Errorf("%s is lost or changed", name)
		}
	}
	r.checkReplay("out")
}
