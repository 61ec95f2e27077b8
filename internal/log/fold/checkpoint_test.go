package fold

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"statewalk/internal/log/bus"
	"statewalk/schemas"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fuzz publishes a job and its results. Only the first few find anything.
func fuzz(t *testing.T, log *bus.Bus, job schemas.JobID) {
	novelty := int(min(job, 5))
	run := schemas.Run{
		ID: schemas.ExecutionID{Job: job}, Inference: 1, Task: schemas.TaskStacked, Reason: schemas.ReasonCoverage, Outcome: schemas.OutcomeOK,
		Input: schemas.Input{{byte(job)}}, Delivered: 1, Coverage: schemas.Coverage{schemas.NewHit(uint32(novelty), 1)},
	}
	signature := string(rune('a' + novelty))
	for _, event := range []schemas.Event{
		&schemas.Job{ID: job, Inference: 1, Task: run.Task, Session: 1}, &schemas.Covered{Inference: 1, Coverage: run.Coverage},
		&schemas.Finding{Signature: signature},
		&schemas.StateSequence{Run: run, Source: schemas.Position(job), States: []schemas.StateID{0, schemas.StateID(novelty)}},
		&schemas.JobDone{Job: job, Inference: 1, Executions: 10, Published: 1, Unstable: []uint32{9}, Hits: map[string]int{signature: 2}},
	} {
		_, err := log.Publish(t.Context(), event)
		check(t, err)
	}
}

func TestACheckpointStandsForTheLogBeforeItAndDoesNotGrowWithThat(t *testing.T) {
	ctx := t.Context()
	log, err := bus.Open(t.TempDir())
	check(t, err)
	defer log.Close()
	_, err = log.Publish(ctx, &schemas.Campaign{Inference: 1, Name: "a", Settings: schemas.Settings{Method: schemas.MethodLearned}})
	check(t, err)
	var sizes []int
	job, whole := schemas.JobID(0), New()
	for _, jobs := range []schemas.JobID{1, 2, 300, 812} {
		for ; job < jobs; job++ {
			fuzz(t, log, job+1)
		}
		_, err = log.Read(ctx, whole.Position()+1, Kinds(), func(record schemas.Record) error {
			whole.Apply(record)
			return nil
		})
		check(t, err)
		loaded, err := Load(ctx, log.Log)
		check(t, err)
		compacted, err := LoadCompacted(ctx, log.Log)
		check(t, err)
		now := loaded.Status(true, nil)
		if !reflect.DeepEqual(now, whole.Status(true, nil)) || !reflect.DeepEqual(loaded.Hits, whole.Hits) ||
			len(compacted.Records) != len(whole.Compacted.Records) ||
			string(loaded.RenderStats(now, time.Time{}, 0)) != string(whole.RenderStats(now, time.Time{}, 0)) {
			t.Fatalf("after %d jobs, got %+v\nwant %+v", jobs, now, whole.Status(true, nil))
		}
		snapshot, err := loaded.Snapshot()
		check(t, err)
		check(t, snapshot.Save(ctx, log.Log))
		sizes = append(sizes, len(snapshot.folds[foldName(campaignFold)]))
		if again, err := Load(ctx, log.Log); err != nil || again.last.Position != 0 || !reflect.DeepEqual(again.Status(true, nil), now) {
			t.Fatalf("with a fresh checkpoint, the log was read through %d: %v", again.last.Position, err)
		}
	}
	if sizes[3] > sizes[2]*11/10 {
		t.Errorf("the checkpoints have %v bytes", sizes)
	}

	check(t, log.SaveCheckpoint(ctx, whole.last, map[string][]byte{foldName(campaignFold): []byte("junk")}))
	if refolded, err := Load(ctx, log.Log); err != nil || !reflect.DeepEqual(refolded.Status(true, nil), whole.Status(true, nil)) {
		t.Errorf("an unreadable checkpoint gives %v", err)
	}
}

func TestAJobSetIsASet(t *testing.T) {
	var set jobSet
	known, random := map[schemas.JobID]bool{}, rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		job := schemas.JobID(1 + random.IntN(100))
		if set.add(job) == known[job] {
			t.Fatalf("job %d is misjudged by %v", job, set)
		}
		known[job] = true
	}
	if len(set) != 1 {
		t.Errorf("all jobs take %v", set)
	}
}

func TestWhatWasDecidedUnderAnEarlierSessionIsVoid(t *testing.T) {
	folded := New()
	for i, event := range []schemas.Event{
		&schemas.Campaign{Inference: 1, Seeds: []schemas.Seed{{}}}, &schemas.Campaign{Inference: 1}, &schemas.Ready{},
		&schemas.Stopped{Session: 1}, &schemas.Sampling{Stopped: true, Session: 1},
	} {
		folded.Apply(schemas.Record{Position: schemas.Position(i + 1), Event: event})
	}
	if !folded.Compacted.Running() || folded.SamplingStopped || folded.Scheduler.Next() == nil {
		t.Errorf("the second session has %+v", folded.Status(folded.Compacted.Running(), nil))
	}
	folded.Apply(schemas.Record{Position: 6, Event: &schemas.Stopped{Session: 2}})
	if folded.Compacted.Running() {
		t.Error("its own Stopped does not end it")
	}
}
