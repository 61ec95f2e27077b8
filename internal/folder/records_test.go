package folder

import (
	"testing"
	"time"

	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

const startTime = 1_700_000_000

func input(messages ...string) (in schemas.Input) {
	for _, m := range messages {
		in = append(in, []byte(m))
	}
	return in
}

// history is two sessions, of 12 and 8 seconds, with some events repeated.
func history() []schemas.Record {
	var records []schemas.Record
	at := func(second int64, events ...schemas.Event) {
		for _, event := range events {
			position := schemas.Position(len(records) + 1)
			records = append(records, schemas.Record{Position: position, Time: time.Unix(startTime+second, 0), Event: event})
		}
	}
	sequence := func(job schemas.JobID, task schemas.Task, in schemas.Input, state schemas.StateID, edges ...uint32) *schemas.StateSequence {
		run := schemas.Run{
			ID: schemas.ExecutionID{Job: job}, Inference: 1, Task: task, Reason: schemas.ReasonCoverage,
			Operators: []string{"flip bit"}, Input: in, Delivered: 1, Outcome: schemas.OutcomeOK,
		}
		for _, edge := range edges {
			run.Coverage = append(run.Coverage, schemas.NewHit(edge, 1))
		}
		return &schemas.StateSequence{Run: run, Source: schemas.Position(job), States: []schemas.StateID{0, state}, Truncated: task.Mutates()}
	}
	seed := input("USER a\r\n")
	campaign := schemas.Campaign{
		Settings: schemas.Settings{Method: schemas.MethodPaper},
		Command:  []string{"./$(server)", "it's"}, Dir: "/srv/my dir", CommandLine: []string{"statewalk", "a\nexecs_done : 0"},
		Tool: "1.0", Inference: 1, Seeds: []schemas.Seed{{Name: "../a b\n\x1b", Input: seed}},
	}
	resumed := campaign
	resumed.Seeds = nil
	crash := schemas.Finding{
		Execution: schemas.ExecutionID{Job: 2, Step: 5}, Task: schemas.TaskStacked, Outcome: schemas.OutcomeCrash,
		Signature: "c", Title: "SIGSEGV in \x1bparse", Signal: 11, Input: input("A\r\n", "\xff"), Reruns: 3, Reproduced: 2,
		Stack:  []schemas.Frame{{Module: "[program]", Offset: 32, Function: "parse", File: "p.c", Line: 7}, {Module: "libc.so.6", Offset: 16}},
		Output: []byte("bad\n\x1b[2J"),
	}
	sameCrash := crash
	sameCrash.Input = input("later")
	mutant := sequence(2, schemas.TaskStacked, input("USER b\r\n"), 2, 1, 3, 4)
	done := &schemas.JobDone{
		Job: 2, Inference: 1, Task: schemas.TaskStacked, Executions: 96, Published: 1, Messages: 196,
		Crashes: 5, Timeouts: 2, Faults: 1, Unstable: []uint32{4, 9},
	}
	at(0, &campaign, &schemas.Ready{Address: "tcp://127.0.0.1/21", Reset: schemas.ResetFork, Timeout: time.Second},
		&schemas.Job{ID: 1, Inference: 1, Task: schemas.TaskCalibrate, Inputs: []schemas.Input{seed}})
	at(1, &schemas.Calibration{Inference: 1, Order: 1, Epsilon: 5}, sequence(1, schemas.TaskCalibrate, seed, 1, 1, 2))
	at(2, &schemas.JobDone{Job: 1, Inference: 1, Task: schemas.TaskCalibrate, Executions: 4, Published: 4, Messages: 4},
		&schemas.Job{ID: 2, Inference: 1, Task: schemas.TaskStacked, Parent: seed, Count: 96})
	at(4, mutant, mutant, &crash, &sameCrash)
	at(12, done, done)
	at(1000, &resumed)
	at(1008, &schemas.EpsilonChanged{Inference: 1, Order: 4, Epsilon: 15},
		&schemas.Finding{Task: schemas.TaskImport, Outcome: schemas.OutcomeHang, Signature: "h", Input: input("wait")})
	return records
}

// A projected is a Projection that is given records, as a session's is.
type projected struct{ *Projection }

func (p projected) Apply(record schemas.Record) error {
	p.folded.Apply(record)
	_, err := p.Update()
	return err
}

func (p projected) Flush(now time.Time, running bool) error {
	return p.Projection.Flush(now, p.folded.Status(running, nil))
}

func project(t *testing.T, f *Folder, records []schemas.Record) projected {
	t.Helper()
	f.Unsettle()
	p := projected{NewProjection(f, fold.New())}
	for _, record := range records {
		check(t, p.Apply(record))
	}
	return p
}
