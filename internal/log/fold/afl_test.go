package fold

import (
	"strings"
	"testing"
	"time"

	"statewalk/schemas"
)

func TestMapCoverageIsAShareOfTheServersMap(t *testing.T) {
	run := schemas.Run{ID: schemas.ExecutionID{Job: 1}, Inference: 1, Task: schemas.TaskStacked, Reason: schemas.ReasonCoverage, Outcome: schemas.OutcomeOK, Input: schemas.Input{{1}}, Delivered: 1}
	for edge := range uint32(4096) {
		run.Coverage = append(run.Coverage, schemas.NewHit(edge, 1))
	}
	for size, want := range map[int]string{0: "6.25%", 16 << 10: "25.00%", 1 << 20: "0.39%"} {
		folded := New()
		for i, event := range []schemas.Event{
			&schemas.Campaign{Inference: 1}, &schemas.Ready{MapSize: size}, &schemas.Job{ID: 1, Inference: 1, Task: run.Task, Session: 1},
			&schemas.StateSequence{Run: run, States: []schemas.StateID{0, 1}},
		} {
			folded.Apply(schemas.Record{Position: schemas.Position(i + 1), Event: event})
		}
		if stats := string(folded.RenderStats(folded.Status(true, nil), time.Time{}, 0)); !strings.Contains(stats, "bitmap_cvg        : "+want) {
			t.Errorf("with a map of %d, want %s in\n%s", size, want, stats)
		}
	}
}
