package archiver_test

import (
	"slices"
	"testing"

	"statewalk/archiver"
	"statewalk/schemas"
)

// revised is the sample log, and then an inference that has learned more.
func revised(t *testing.T) log {
	l := sampleLog(t)
	learned := &schemas.Learned{Places: []schemas.Place{
		{Name: "ctx.Access", Where: "heap", Start: "0"}, {Name: "home", Where: "global", Start: "NULL", Witness: true}, {Name: "ctx.Access", Where: "heap", Start: "0"},
	}}
	sequence := func(source schemas.Position, edge uint32, states []schemas.StateID, messages ...string) *schemas.StateSequence {
		run := schemas.Run{Inference: 2, Task: schemas.TaskImport, Outcome: schemas.OutcomeOK, Input: input(messages...), Coverage: schemas.Coverage{schemas.NewHit(edge, 1)}}
		return &schemas.StateSequence{Run: run, Source: source, States: states}
	}
	l.add(t, &schemas.Calibration{Inference: 2, Order: 1, Method: schemas.MethodLearned, Epsilon: 1, Learned: learned, Revises: 1, Since: 1},
		&schemas.StateAdded{Inference: 2, Order: 2, State: 1, Meaning: schemas.Meaning{Label: "Access=1", Values: []string{"1", "NULL", "1"}}},
		&schemas.StateAdded{Inference: 2, Order: 3, State: 2, Meaning: schemas.Meaning{Label: "'\xff", Values: []string{"3", "set", "2"}}},
		sequence(30, 7, []schemas.StateID{0, 1, 2, 2, 2}, "U\n", "\xff", "", "long"), sequence(31, 11, []schemas.StateID{0, 1, 2}, "USER", "PASS word\r\n"),
		sequence(32, 11, []schemas.StateID{0, 1, 2}, "U", "PASS x\r\n"))
	// A variant is part of the seeds' job, but its messages are no seed's, and so no better examples.
	variant := schemas.Run{ID: schemas.ExecutionID{Job: 1, Step: 1, Repeat: 1}, Inference: 1, Task: schemas.TaskCalibrate, Reason: schemas.ReasonVariant, Input: input("U"), Delivered: 1}
	l.add(t, &schemas.Execution{Run: variant, Replies: input("220", "500")})
	return l
}

func (r rig) expectRevised() {
	r.Helper()
	for query, want := range map[string]string{
		"SELECT inference, epsilon, method FROM inferences ORDER BY inference":              "earlier-1 15 paper|live 1 learned",
		"SELECT inference, state, label FROM states ORDER BY inference, state":              "earlier-1 1 |earlier-1 2 |live 1 Access=1|live 2 '\xff",
		"SELECT inference, edge, execution, seconds FROM coverage ORDER BY inference, edge": "earlier-1 7 3 7|earlier-1 9 3 7|live 7 3 7|live 9 3 7|live 11 31 21",
		"SELECT state, place, location, value, witness FROM state_values WHERE inference = 'live' ORDER BY state, rank": "0 ctx.Access heap 0 0|0 home global NULL 1|" +
			"1 ctx.Access heap 1 0|1 home global NULL 1|2 ctx.Access heap 3 / 2 0|2 home global set 1",
		"SELECT from_state, to_state, from_label, to_label, times, message, execution FROM arcs WHERE inference = 'live' ORDER BY from_state, to_state": "0 1  Access=1 3 USER 30|" +
			"1 2 Access=1 '\xff 3 PASS x\r\n 30|2 2 '\xff '\xff 2 long 30",
	} {
		r.expect(query, want)
	}
}

func TestRevisionBecomesLiveAndKeepsTheCoverage(t *testing.T) {
	r, l := newRig(t), revised(t)
	r.copy(ftp, l)
	r.expectRevised()
	check(t, r.Exec(t.Context(), "TRUNCATE TABLE typed_progress"))
	r.copy(ftp, l)
	r.expectRevised()

	// A session leaves out a number, and a revision with that number comes too late.
	l.add(t, &schemas.Campaign{Settings: paper, Inference: 4, Follows: 2, Since: 1}, &schemas.Calibration{Inference: 3, Order: 1, Method: schemas.MethodLearned, Revises: 2, Since: 1})
	r.copy(ftp, l)
	r.expect("SELECT inference, method FROM inferences ORDER BY inference", "earlier-1 paper|earlier-2 learned|live paper")
	r.expect("SELECT count() FROM coverage WHERE inference = 'live'", "3")
	l.add(t, &schemas.Campaign{Inference: 5, Settings: schemas.Settings{Method: schemas.MethodLearned}})
	r.copy(ftp, l)
	r.expect("SELECT method FROM inferences WHERE inference = 'live'", "learned")
	r.expect("SELECT inference, count() FROM coverage GROUP BY inference ORDER BY inference", "earlier-1 2|earlier-2 3|earlier-4 3")
}

func TestAdoptedAndReplayedStatesHaveMeanings(t *testing.T) {
	r := newRig(t)
	learned, meaning := &schemas.Learned{Places: []schemas.Place{{Name: "phase", Start: "OUT"}}}, schemas.Meaning{Label: "phase=IN", Values: []string{"IN"}}
	var l, result log
	l.add(t, &schemas.Campaign{Settings: paper, Inference: 1}, &schemas.Calibration{
		Inference: 1, Order: 1, Method: schemas.MethodLearned, Adopted: &schemas.Adoption{Digests: []string{"aa"}, Learned: learned, Meanings: []schemas.Meaning{meaning}},
	})
	result.add(t, &schemas.Replay{Name: "again", Method: schemas.MethodLearned, Learned: learned, States: []schemas.ReplayState{{Meaning: meaning}}})
	r.copy(ftp, l)
	r.copy(archiver.Stream{Campaign: "ftp", Replay: 1 << 60}, result)
	r.expect("SELECT inference, method FROM inferences ORDER BY inference", "again learned|live learned")
	r.expect("SELECT inference, label FROM states ORDER BY inference", "again phase=IN|live phase=IN")
	r.expect("SELECT inference, state, value FROM state_values ORDER BY inference, state", "again 0 OUT|again 1 IN|live 0 OUT|live 1 IN")
}

// Schema 2 is the first that was released. The end-to-end tests open whole archives of that release.
func TestAMigrationThatIsCutOffIsFinishedLater(t *testing.T) {
	const released = 2
	migrations, err := schemas.Migrations()
	check(t, err)
	filled, r := newRig(t), connect(t)
	filled.copy(ftp, sampleLog(t))
	check(t, r.MigrateTo(t.Context(), migrations[:released]))
	from := filled.ask("SELECT currentDatabase()")
	for _, table := range []string{"raw_events", "raw_dumps", "raw_progress"} {
		check(t, r.Exec(t.Context(), "INSERT INTO "+table+" SELECT * FROM `"+from+"`."+table))
	}

	// The first attempt is cut off just after it has dropped a view.
	for _, statement := range migrations[released][:slices.Index(migrations[released], "DROP TABLE IF EXISTS findings")+1] {
		check(t, r.Exec(t.Context(), statement))
	}
	r.expect("SELECT count() FROM system.tables WHERE database = currentDatabase() AND name = 'findings'", "0")
	check(t, r.Migrate(t.Context()))
	check(t, r.Refill(t.Context(), func(archiver.Receipt) {}))
	r.expectSampleLog()
	r.copy(ftp, revised(t))
	r.expectRevised()
}
