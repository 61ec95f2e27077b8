package fold

import (
	"testing"

	"statewalk/schemas"
)

func FuzzCheckpoint(f *testing.F) {
	saved := New()
	for i, event := range []schemas.Event{
		&schemas.Campaign{Inference: 1, Name: "a"}, &schemas.Job{ID: 1, Inference: 1, Task: schemas.TaskStacked, Session: 1},
		&schemas.Finding{Signature: "s"}, &schemas.JobDone{Job: 1, Inference: 1, Executions: 10, Hits: map[string]int{"s": 2}},
	} {
		saved.Apply(schemas.Record{Position: schemas.Position(i + 1), Event: event})
	}
	snapshot, err := saved.Snapshot()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(snapshot.folds[foldName(campaignFold)])
	f.Fuzz(func(t *testing.T, data []byte) {
		restored := decode(data)
		before := restored.Status(false, nil).Executions
		restored.Apply(schemas.Record{Position: restored.Position() + 1, Event: &schemas.Lease{}})
		again, err := restored.Snapshot()
		if err != nil || again == nil {
			return
		}
		if after := decode(again.folds[foldName(campaignFold)]).Status(false, nil).Executions; after != before {
			t.Fatalf("%d executions became %d", before, after)
		}
	})
}
