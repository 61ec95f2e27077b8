package folder

import (
	"bytes"
	"encoding/xml"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"statewalk/internal/explain"
	"statewalk/scheduler"
	"statewalk/schemas"
)

func TestGraphvizShowsLabelsAsText(t *testing.T) {
	entry := &scheduler.Entry{Kept: scheduler.KeptSeed, Input: input("\"];\\\r\n", "\xff<b>&lt;"+strings.Repeat("\x00", 1000))}
	meanings := map[schemas.StateID]schemas.Meaning{1: {Label: "a=\"\\N\"\n&amp;\xff\\"}, 2: {Label: strings.Repeat("é", 100)}}
	dot := exec.Command("dot", "-Tsvg")
	dot.Stdin = bytes.NewReader(RenderGraph(explain.New(explain.Inference{Meanings: meanings}, []explain.Route{{Entry: entry, States: []schemas.StateID{0, 1, 2}}})))
	svg, err := dot.CombinedOutput()
	check(t, err)
	var picture struct {
		Texts []string `xml:"g>g>text"`
	}
	check(t, xml.Unmarshal(svg, &picture))
	want := []string{"0", "1", `a="\N"\n&amp;\xff\`, `"];\\\r\n`, "2", strings.Repeat("é", 59) + "…", `\xff<b>&lt;\x00\x00\x00…`}
	if !slices.Equal(picture.Texts, want) {
		t.Errorf("got  %q\nwant %q", picture.Texts, want)
	}
}

func TestStoredReplayIsExplained(t *testing.T) {
	p, replays := project(t, mustClaim(t, t.TempDir()), history()), Replays(t.TempDir())
	draft, err := replays.Begin("again")
	check(t, err)
	defer draft.Close()
	ran := func(outcome schemas.Outcome, message string, state schemas.StateID) schemas.Path {
		return schemas.Path{Outcome: outcome, Messages: input(message), States: []schemas.StateID{0, state}}
	}
	check(t, draft.Add(&schemas.Paths{Paths: []schemas.Path{
		ran(schemas.OutcomeCrash, "USER a\r\n", 3), ran(schemas.OutcomeOK, "USER a\r\n", 2), ran(schemas.OutcomeOK, "not kept", 3), ran(schemas.OutcomeOK, "USER b\r\n", 1),
	}}))
	check(t, draft.Finish(schemas.Replay{States: []schemas.ReplayState{{}, {Meaning: schemas.Meaning{Label: "user=a"}}, {}}}, nil, time.Now()))
	m, err := replays.Machine("again", p.folded)
	check(t, err)
	want := `digraph g {
	0 [color=blue];
	1 [color=red];
	2 [color=blue] [label="2\nuser=a"];
	0 -> 1 [color=red] [label="USER b\\r\\n"];
	0 -> 2 [color=blue] [label="USER a\\r\\n"];
}
`
	if got := string(RenderGraph(m)); got != want {
		t.Errorf("got\n%s", got)
	}
}
