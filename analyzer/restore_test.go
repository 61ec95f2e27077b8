package analyzer

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"statewalk/schemas"
)

// randomCampaign is what executors publish over three builds: jobs that overlap,
// are cut off, run again or are abandoned, and some malformed traces.
func randomCampaign(random *rand.Rand) []schemas.Event {
	var events []schemas.Event
	for id := range schemas.JobID(15) {
		j := job{id + 1, schemas.InferenceID(id/5 + 1), schemas.TaskStacked}
		if id%5 == 0 {
			j.task = schemas.TaskCalibrate
		} else if random.IntN(5) == 0 {
			j.task = schemas.TaskConfirm
		}
		run := func(count int) (executions []schemas.Event) {
			for i := range count {
				step, repeat, states, noise := i, 0, 8, 30
				if j.task == schemas.TaskCalibrate {
					step, repeat, states, noise = i/2, i%2, 1, 3
				}
				memories := make([]memory, 1+random.IntN(3))
				for m := range memories {
					memories[m] = memory{random.IntN(states), random.IntN(noise)}
				}
				e := j.execution(step, repeat, memories)
				if random.IntN(20) == 0 {
					e.Trace.Regions = nil
				}
				executions = append(executions, e)
			}
			return executions
		}
		own := slices.Concat(run(random.IntN(3)), run(random.IntN(5)))
		if random.IntN(5) > 0 {
			own = append(own, j.done())
			if random.IntN(5) == 0 {
				own = append(append(own, run(2)...), j.done())
			}
		}
		at := max(0, len(events)-random.IntN(4))
		for _, e := range own {
			at = min(len(events), at+random.IntN(2))
			events = slices.Insert(events, at, e)
			at++
		}
	}
	return events
}

// analyzeLog restores an analyzer from log and returns what it then has to publish.
func analyzeLog(t *testing.T, log []schemas.Record) (events []schemas.Event, causes []schemas.Position) {
	a := New()
	for _, r := range log {
		if slices.Contains(Kinds(), r.Event.Kind()) {
			if err := a.Restore(r); err != nil {
				t.Fatal(err)
			}
		}
	}
	from := a.Resume()
	for _, r := range log {
		if r.Position < from {
			continue
		}
		out, err := a.Analyze(r)
		if err != nil && !strings.Contains(err.Error(), "malformed") {
			t.Fatal(err)
		}
		for _, e := range out {
			events, causes = append(events, e), append(causes, r.Position)
		}
	}
	return events, causes
}

func TestRestartYieldsExactlyTheRest(t *testing.T) {
	// The gaps between inputs leave room for the analyzer's own events.
	const gap = 1000
	raises := 0
	for seed := range uint64(8) {
		t.Logf("seed %d", seed)
		random := rand.New(rand.NewPCG(seed, 0))
		var inputs []schemas.Record
		executions := map[schemas.ExecutionID]bool{}
		for i, e := range randomCampaign(random) {
			inputs = append(inputs, schemas.Record{Position: schemas.Position(i+1) * gap, Event: e})
		}
		all, causes := analyzeLog(t, inputs)
		raises += len(only[*schemas.EpsilonChanged](all))
		for _, s := range only[*schemas.StateSequence](all) {
			if executions[s.Run.ID] {
				t.Errorf("%s has two sequences", s.Run.ID)
			}
			executions[s.Run.ID] = true
		}
		done := map[schemas.JobID]bool{}
		for _, r := range inputs {
			if d, ok := r.Event.(*schemas.JobDone); ok {
				done[d.Job] = true
			} else if run := r.Event.(*schemas.Execution).Run; !done[run.ID.Job] && !executions[run.ID] && run.Inference < 3 {
				t.Errorf("%s has no sequence", run.ID)
			}
		}

		log := inputs
		var position schemas.Position
		for published, e := range all {
			// The analyzer lags behind the executors by a few records.
			position = max(position, causes[published]+gap*schemas.Position(random.IntN(4))) + 1
			at, _ := slices.BinarySearchFunc(log, position, func(r schemas.Record, p schemas.Position) int { return int(r.Position) - int(p) })
			log = slices.Insert(log, at, schemas.Record{Position: position, Event: e})
			rest, _ := analyzeLog(t, log)
			if want := all[published+1:]; len(rest)+len(want) > 0 && !reflect.DeepEqual(rest, want) {
				t.Fatalf("after %d of %d events, the %d that follow differ", published+1, len(all), len(rest))
			}
		}
	}
	if raises == 0 {
		t.Error("no campaign raised ε")
	}
}

func TestPublishedStatesStandIfDigestsChange(t *testing.T) {
	j := job{2, 1, schemas.TaskStacked}
	events := calibrated(t).feed(j.execution(0, 0, clean(10, 10, 20)))
	log := []schemas.Record{
		{Position: 1, Event: &schemas.Calibration{Inference: 1, Order: 1, Method: "paper", Epsilon: 5}},
		{Position: 2, Event: j.execution(0, 0, clean(10, 30, 20))},
		{Position: 3, Event: events[0]}, {Position: 4, Event: events[1]}, {Position: 5, Event: events[1]},
	}
	rest, _ := analyzeLog(t, log)
	expectStates(t, rest, 0, 1, 3, 2)
	if added := only[*schemas.StateAdded](rest); len(added) != 1 || added[0].Order != 4 {
		t.Errorf("added %+v", added)
	}
}

func TestRestoreRejectsADamagedLog(t *testing.T) {
	for cause, e := range map[string]schemas.Event{
		`unknown method "later"`:         &schemas.Calibration{Inference: 2, Order: 1, Method: "later"},
		"no TLSH digest":                 &schemas.StateAdded{Inference: 1, Order: 2, Digest: "xyz"},
		"number 2 is missing":            &schemas.EpsilonChanged{Inference: 1, Order: 3},
		"inference 7 has no calibration": &schemas.StateSequence{Run: schemas.Run{Inference: 7}, Source: 1},
	} {
		err := calibrated(t).Restore(schemas.Record{Position: 9, Event: e})
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "position 9") {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
