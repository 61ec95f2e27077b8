package folder

import (
	"strings"
	"testing"

	"statewalk/internal/bug"
	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

func TestASessionThatRechecksAFindingCannotHideItFromItsScript(t *testing.T) {
	for want, finding := range map[string]schemas.Finding{
		"-t 50 --leaks=false --unprivileged --on-exit report":                {Fault: bug.FaultExit},
		"-t 50 --on-exit ignore --unprivileged --leaks":                      {Fault: bug.FaultLeak},
		"-t 50 --leaks=false --on-exit ignore --unprivileged --unzeroed":     {Unzeroed: true},
		"-t 50 --leaks=false --on-exit ignore --unprivileged --schedule 9@2": {Schedule: schemas.Schedule{Seed: 9, From: 2}},
		"-t 50 --leaks=false --on-exit ignore --unprivileged":                {},
	} {
		finding.Signature = "a"
		rechecked := finding
		rechecked.Rechecks, rechecked.Verdict = 1, schemas.VerdictStillThere
		hiding := &schemas.Campaign{RunFlags: strings.Fields("-t 50 --leaks=false --on-exit ignore --unprivileged")}
		folded := fold.New()
		for i, event := range []schemas.Event{new(schemas.Campaign), &finding, hiding, &rechecked} {
			folded.Apply(schemas.Record{Position: schemas.Position(i + 1), Event: event})
		}
		saved := Findings(folded, "")[0].Saved
		for _, command := range []string{string(saved.script()), saved.Command(`"$@"`)} {
			if !strings.Contains(strings.ReplaceAll(command, "'", ""), "run --no-config "+want+` "$@"`) {
				t.Errorf("want the flags %s in:\n%s", want, command)
			}
		}
	}
}
