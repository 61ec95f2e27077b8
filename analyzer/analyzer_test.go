package analyzer

import (
	"slices"
	"strings"
	"testing"

	"statewalk/schemas"
)

func TestStatesAndOrders(t *testing.T) {
	f := calibrated(t)
	j := job{2, 1, schemas.TaskStacked}
	e := j.execution(0, 0, clean(10, 20, 10, 30))
	e.Run.Delivered, e.Trace.Truncated = 5, true
	events := f.feed(e)
	expectStates(t, events, 0, 1, 2, 1, 3, 3)
	s := events[3].(*schemas.StateSequence)
	if !slices.Equal(s.Orders, []uint64{1, 2, 3, 3, 4, 4}) || s.Source != f.position || !s.Truncated {
		t.Errorf("the sequence is %+v", s)
	}
	if a := events[2].(*schemas.StateAdded); a.Inference != 1 || a.Order != 4 || a.State != 3 || a.Message != 4 || a.Execution != e.Run.ID {
		t.Errorf("the last state is %+v", a)
	}

	expectStates(t, f.feed(j.execution(1, 0, clean(30, 20))), 0, 3, 2)
	blind := j.execution(2, 0, nil)
	blind.Run.Delivered = 2
	expectStates(t, f.feed(blind), 0, 0, 0)
}

func TestCalibration(t *testing.T) {
	// One in every stride of the 30 repeated messages has the noise.
	epsilon := func(noise, stride int) int {
		f, j := newFeeder(t), job{1, 1, schemas.TaskCalibrate}
		for i := range 10 * schemas.CalibrationRuns {
			step, repeat := i%10, i/10
			m := memory{state: step}
			if repeat > 0 && i%stride == 0 {
				m.noise = noise
			}
			if events := f.feed(j.execution(step, repeat, []memory{m})); len(events) > 0 {
				t.Fatalf("events before the job is done: %+v", events)
			}
		}
		events := f.feed(j.done())
		sequences := only[*schemas.StateSequence](events)
		for i, s := range sequences {
			if s.Source != schemas.Position(i+1) {
				t.Errorf("sequence %d is from position %d", i, s.Source)
			}
		}
		c := events[0].(*schemas.Calibration)
		if c.Samples != 30 || c.Order != 1 || c.Method != "paper" || len(sequences) != 40 {
			t.Errorf("got %+v and %d sequences", c, len(sequences))
		}
		return c.Epsilon
	}
	if quiet, outliers, wild := epsilon(0, 1), epsilon(1000, 10), epsilon(1000, 7); quiet != 5 || outliers != 5 || wild != 100 {
		t.Errorf("ε is %d without noise, %d with 3 outliers and %d with 4", quiet, outliers, wild)
	}
	if some := epsilon(20, 1); some <= 5 || some >= 100 {
		t.Errorf("ε is %d with some noise", some)
	}
}

func TestEpsilonRisesAfterFiveInARow(t *testing.T) {
	f := calibrated(t)
	step := 0
	// The letters stand for executions: + and - are mutated, i and c are not, and + and i add a state.
	play := func(script string) (raised []int) {
		for _, c := range script {
			step++
			task := map[rune]schemas.Task{'+': schemas.TaskStacked, '-': schemas.TaskDeterministic, 'i': schemas.TaskImport, 'c': schemas.TaskConfirm}[c]
			state := 1
			if c == '+' || c == 'i' {
				state = step
			}
			for _, e := range only[*schemas.EpsilonChanged](f.feed(job{2, 1, task}.execution(step, 0, clean(state)))) {
				raised = append(raised, e.Epsilon)
			}
		}
		return raised
	}
	for _, c := range []struct {
		script string
		want   []int
	}{
		{"++++-++++-", nil}, {"iiiiii++ic++", nil}, {"+", []int{15}}, {"++++", nil},
		{strings.Repeat("+", 60), []int{25, 35, 45, 55, 65, 75, 85, 95, 100}},
	} {
		if got := play(c.script); !slices.Equal(got, c.want) {
			t.Errorf("%s raised ε to %v, want %v", c.script, got, c.want)
		}
	}
}

func TestStatesAreCapped(t *testing.T) {
	f, j := calibrated(t), job{2, 1, schemas.TaskImport}
	added := 0
	for step := range maxStates/schemas.MaxMessages + 1 {
		memories := make([]memory, schemas.MaxMessages)
		for i := range memories {
			memories[i].state = step*schemas.MaxMessages + i
		}
		added += len(only[*schemas.StateAdded](f.feed(j.execution(step, 0, memories))))
	}
	if added != maxStates {
		t.Errorf("%d states were added", added)
	}
	expectStates(t, f.feed(j.execution(99, 0, []memory{{state: 76, noise: 40}})), 0, 77)
}

func TestInferencesAreSeparate(t *testing.T) {
	f := calibrated(t)
	old, rebuilt := job{2, 1, schemas.TaskStacked}, job{3, 2, schemas.TaskCalibrate}
	f.feed(old.execution(0, 0, clean(10, 20)))
	f.feed(rebuilt.execution(0, 0, clean(20)))
	events := f.feed(rebuilt.done())
	expectStates(t, events, 0, 1)
	if c, a := events[0].(*schemas.Calibration), events[1].(*schemas.StateAdded); c.Inference != 2 || a.Inference != 2 || a.Order != 2 {
		t.Errorf("got %+v and %+v", c, a)
	}
	expectStates(t, f.feed(old.execution(1, 0, clean(20))), 0, 2)
}

func TestMalformedTraceStaysAtTheStart(t *testing.T) {
	f, j := calibrated(t), job{2, 1, schemas.TaskStacked}
	outside, negative := j.execution(7, 0, clean(1, 2)), j.execution(8, 0, nil)
	outside.Trace.Snapshots[1].Patches[0].Offset = 1
	negative.Run.Delivered = -1
	for e, want := range map[*schemas.Execution][]schemas.StateID{outside: {0, 0, 0}, negative: {0}} {
		events, err := f.try(e)
		if err == nil || !strings.Contains(err.Error(), e.Run.ID.String()) || len(events) != 1 {
			t.Errorf("got %+v, %v", events, err)
		}
		expectStates(t, events, want...)
	}
}

func TestCoverageIsKeptOnlyWhereNeeded(t *testing.T) {
	f := calibrated(t)
	for step, c := range []struct {
		reason schemas.Reason
		repeat int
		kept   int
	}{
		{schemas.ReasonRequested, 0, 1}, {schemas.ReasonCoverage, 0, 1},
		{schemas.ReasonRequested, 1, 0}, {schemas.ReasonSample, 0, 0}, {schemas.ReasonFinding, 0, 0},
	} {
		e := job{2, 1, schemas.TaskImport}.execution(step, c.repeat, nil)
		e.Run.Reason, e.Run.Coverage = c.reason, schemas.Coverage{schemas.NewHit(1, 1)}
		if s := f.feed(e)[0].(*schemas.StateSequence); len(s.Run.Coverage) != c.kept || len(e.Run.Coverage) != 1 {
			t.Errorf("%+v: the sequence has %v", c, s.Run.Coverage)
		}
	}
}

func BenchmarkAnalyze(b *testing.B) {
	f := calibrated(b)
	j := job{2, 1, schemas.TaskStacked}
	e := j.execution(0, 0, clean(1, 1, 2, 2, 2, 3, 3, 4))
	for ; b.Loop(); j.id++ {
		e.Run.ID.Job = j.id
		f.feed(e)
		f.feed(j.done())
	}
}
