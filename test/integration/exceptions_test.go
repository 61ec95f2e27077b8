package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"statewalk/executor"
	"statewalk/schemas"
)

// awkward returns a worker that is a copy of the one that was calibrated on the seeds.
func awkward(t *testing.T, seeds ...string) *worker {
	t.Helper()
	o := options(t, gcc.build(t, "awkward.c"))
	first := open(t, o)
	if err := first.Calibrate(named(seeds...)); err != nil {
		t.Fatal(err)
	}
	return newWorker(t, o.Following(first.Ready()), schemas.Settings{Without: schemas.TechniqueStates})
}

func named(texts ...string) (seeds []schemas.Seed) {
	for _, text := range texts {
		seeds = append(seeds, schemas.Seed{Name: text, Input: lines(text)})
	}
	return seeds
}

// lostTo counts the inputs of the last job whose reason has the given words.
func (w *worker) lostTo(words string) (inputs int) {
	for _, loss := range w.done.Losses {
		if strings.Contains(loss.Reason, words) {
			inputs += int(loss.Inputs)
		}
	}
	return inputs
}

func (w *worker) wantInPlace(t *testing.T, parent string) {
	t.Helper()
	w.run(t, mutating(parent, 0, 50))
	if w.done.InPlace < w.done.Mutants || w.done.Mutants == 0 || w.lostTo("") > 0 {
		t.Errorf("%s is not run in place: %+v", parent, w.done)
	}
}

func TestAnAwkwardSeedSlowsDownOnlyWhatComesOfIt(t *testing.T) {
	for verb, reset := range map[string]schemas.Reset{"COUNT": schemas.ResetFork, "LOCK": schemas.ResetCold} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			seed := "PASS|" + verb + "|PASS"
			w := awkward(t, "PASS", "PASS|PASS", seed)
			ready := w.server.Ready()
			if ready.Reset != schemas.ResetPrefix || len(ready.Exceptions) != 1 || ready.Exceptions[0].Seed != seed || ready.Exceptions[0].Reset != reset {
				t.Fatalf("%+v", ready)
			}
			// The second parent is no seed, and differs alike.
			for _, parent := range []string{seed, "other|" + seed} {
				w.run(t, mutating(parent, 0, 20))
				if w.done.InPlace > 0 || w.done.Mutants == 0 || w.lostTo("with an input that they come from") != w.done.Mutants {
					t.Errorf("with %s: %+v", parent, w.done)
				}
				w.wantInPlace(t, "PASS|other")
			}
			// Its messages are spliced into others only in the jobs that take its reset.
			spliced := mutating("PASS|PASS", 0, 40)
			spliced.Donors = []schemas.Input{lines(seed)}
			w.run(t, spliced)
			if w.done.InPlace < w.done.Mutants || w.done.Differed > 0 {
				t.Errorf("with it as a donor: %+v", w.done)
			}
			spliced.RandomSeed, spliced.Count = 7<<32, 5
			w.run(t, spliced)
			if w.done.InPlace > 0 || w.lostTo("with an input that they come from") == 0 {
				t.Errorf("with it as a donor that is kept: %+v", w.done)
			}
			if len(w.findings) == 0 || w.findings[0].Reproduced != 3 || len(w.readies) > 0 {
				t.Errorf("it found %+v, and announced %+v", w.findings, w.readies)
			}
		})
	}
}

func TestTheCampaignFollowsMostOfItsSeeds(t *testing.T) {
	t.Parallel()
	ready := awkward(t, "PASS", "PASS|COUNT", "PASS|LOCK").server.Ready()
	if ready.Reset != schemas.ResetFork || len(ready.Exceptions) != 1 || !strings.HasPrefix(ready.ResetReason, "with seed") {
		t.Errorf("%+v", ready)
	}
}

func TestAParentThatDiffersInMidCampaignIsSlowedDownAlone(t *testing.T) {
	t.Parallel()
	w := awkward(t, "PASS|PASS")
	// Mutants that differ are no reason to slow down their parent.
	spliced := mutating("PASS|PASS|PASS", 0, 300)
	spliced.Donors = []schemas.Input{lines("COUNT")}
	w.run(t, spliced)
	if w.done.Differed == 0 || w.lostTo("another way") != w.done.Differed {
		t.Errorf("%+v", w.done)
	}
	w.wantInPlace(t, "PASS|PASS|PASS")

	w = awkward(t, "PASS|PASS")
	walk := mutating("PASS|PASS|COUNT", 0, 20)
	walk.Task = schemas.TaskDeterministic
	w.run(t, walk)
	if w.done.InPlace == 0 || w.done.Steps > 0 {
		t.Errorf("the walk in place is not to be taken again: %+v", w.done)
	}
	w.wantInPlace(t, "PASS|PASS")
	for i := 0; len(w.readies) == 0; i++ {
		w.run(t, mutating(fmt.Sprint(i, "|COUNT"), 0, 1))
		if w.done.InPlace > 0 || i == 20 {
			t.Fatalf("with parent %d: %+v", i, w.done)
		}
	}
	if ready := w.readies[0]; ready.Reset != schemas.ResetFork || !strings.HasPrefix(ready.ResetReason, "with most of the corpus") {
		t.Errorf("%+v", ready)
	}
}

func TestAParentWhoseMutantsLeaveSomethingBehindIsForked(t *testing.T) {
	t.Parallel()
	w := awkward(t, "PASS|PASS")
	job := mutating("PASS|PASS|PASS", 0, 100)
	job.Donors = []schemas.Input{lines("STAIN")}
	w.run(t, job)
	w.run(t, job)
	if w.done.InPlace > 0 || w.lostTo("leaves something behind") == 0 || len(w.findings) > 0 {
		t.Errorf("%+v, with the findings %+v", w.done, w.findings)
	}
	w.wantInPlace(t, "PASS|PASS")
}

func TestASystemCallThatTheLoopLacksCostsOnlyItsInputs(t *testing.T) {
	t.Parallel()
	w := awkward(t, "PASS|CALL", "PASS")
	w.run(t, mutating("PASS|CALL", 0, 100))
	if lost := w.lostTo("the server makes the system call swapoff "); lost == 0 || lost != w.lostTo("") || lost > w.done.Mutants-10 {
		t.Errorf("%+v", w.done)
	}
}

func TestATrialComparesMutantsWithColdStarts(t *testing.T) {
	t.Parallel()
	server := awkward(t, "PASS|PASS").server
	// Calibration has not seen these.
	result, err := server.Try(executor.Trial{Seeds: named("PASS|CALL", "PASS|COUNT"), Inputs: 40, Compare: true, Progress: func(int, int) {}})
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Losses) != 1 || result.Agreed == 0 || len(result.Differed) == 0 ||
		result.Agreed+len(result.Differed)+int(result.Losses[0].Inputs) != 40 {
		t.Errorf("%+v", result)
	}
	for _, input := range result.Differed {
		if !slices.ContainsFunc(input, func(message []byte) bool { return strings.HasPrefix(string(message), "COUNT") }) {
			t.Errorf("%q is said to differ", input)
		}
	}
}
