package explain_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"statewalk/internal/explain"
	"statewalk/internal/log/fold"
	"statewalk/internal/text"
	"statewalk/scheduler"
	"statewalk/schemas"
)

func input(messages ...string) (in schemas.Input) {
	for _, message := range messages {
		in = append(in, []byte(message))
	}
	return in
}

func path(states ...schemas.StateID) []schemas.StateID {
	return append([]schemas.StateID{schemas.StartState}, states...)
}

// A campaign is a fold that is given events.
type campaign struct {
	*fold.Campaign
	jobs schemas.JobID
}

func (c *campaign) add(events ...schemas.Event) {
	for _, event := range events {
		c.Apply(schemas.Record{Position: c.Position() + 1, Time: time.Unix(int64(c.Position()), 0), Event: event})
	}
}

// run is a job with one execution, which covers an edge of its own.
func (c *campaign) run(task schemas.Task, in schemas.Input, states []schemas.StateID) {
	c.jobs++
	run := schemas.Run{
		ID: schemas.ExecutionID{Job: c.jobs}, Inference: c.Current.ID, Task: task, Input: in, Outcome: schemas.OutcomeOK,
		Coverage: schemas.Coverage{schemas.NewHit(uint32(c.jobs), 1)},
	}
	c.add(&schemas.Job{ID: c.jobs, Inference: c.Current.ID, Task: task, Target: 1, Inputs: []schemas.Input{in}}, &schemas.StateSequence{Run: run, States: states})
}

// ftp has a seed that logs in, and a mutant that does so sooner. Only a finding has reached state 4.
func ftp(method string) *campaign {
	const block = "heap block from session_new"
	learned := &schemas.Learned{Executions: 40, Ignored: []schemas.Ignored{{Reason: "counter", Places: 3}}, Places: []schemas.Place{
		{Name: "home", Where: "global", Start: "NULL", Witness: true},
		{Name: "ctx.Access", Where: block, Start: "0"}, {Name: "ctx.Access", Where: block, Start: "0", Offset: 1},
		{Name: "user\x1b[2J\t", Where: "global", Start: `""`},
	}}
	meanings := []schemas.Meaning{
		{Values: []string{"NULL", "0", "0", `""`}}, {Label: "user set", Values: []string{"NULL", "0", "0", `"a"`}},
		{Label: "Access=2\n\x1b", Values: []string{"set", "2", "2", `"a"`}}, {Label: "torn", Values: []string{"set", "2", "3"}},
	}
	if method == schemas.MethodPaper {
		learned, meanings = nil, make([]schemas.Meaning, len(meanings))
	}
	c, seed := &campaign{Campaign: fold.New()}, input("NOOP\r\n", "USER a\r\n", "PASS b\r\n", "QUIT\r\n")
	c.add(&schemas.Campaign{Inference: 1, Seeds: []schemas.Seed{{Name: "login", Input: seed}}, Settings: schemas.Settings{Method: method}},
		&schemas.Calibration{Inference: 1, Order: 1, Method: method, Learned: learned})
	for i, meaning := range meanings {
		c.add(&schemas.StateAdded{Inference: 1, Order: uint64(i + 2), State: schemas.StateID(i + 1), Meaning: meaning})
	}
	c.run(schemas.TaskCalibrate, seed, path(1, 2, 3, 3))
	c.run(schemas.TaskStacked, input("USER \xff\n", "PASS\n", "x"), path(2, 3, 1))
	return c
}

func answer(t *testing.T, m *explain.Machine, ids ...schemas.StateID) (shown, encoded string) {
	t.Helper()
	var forPeople, forPrograms bytes.Buffer
	a, err := m.Answer("out/queue", ids...)
	if err != nil || a.Show(&forPeople) != nil || text.WriteJSON(&forPrograms, a) != nil {
		t.Fatalf("no answer for %v: %v", ids, err)
	}
	if all := forPeople.String() + forPrograms.String(); text.EscapeLines([]byte(all)) != all {
		t.Errorf("not printable: %q", all)
	}
	return forPeople.String(), forPrograms.String()
}

func TestTwoStates(t *testing.T) {
	shown, encoded := answer(t, explain.Of(ftp(schemas.MethodLearned).Campaign), 1, 3)
	want := `State 1
State 3: Access=2\n\x1b

What differs, from 1 to 3:
  ctx.Access: 0 → 2        heap block from session_new
  user\x1b[2J\t: "" → "a"  global
  home: NULL → set         global; follows from the others

A message that leads from 3 to 1:
  > x

The shortest known input to state 1 (1 message, 6 bytes) is the start of out/queue/id:000000,orig:login:
  0 → 1  > NOOP\r\n

The shortest known input to state 3 (2 messages, 12 bytes) is the start of out/queue/id:000001,src:000000,op:stacked,+coverage:
  0 → 2  > USER \xff\n
  2 → 3  > PASS\n
`
	if shown != want {
		t.Errorf("got\n%s\nwant\n%s", shown, want)
	}
	var got struct {
		States []struct {
			Input struct{ Messages []string }
		}
		Differences []struct{ Name, From, To string }
	}
	if err := json.Unmarshal([]byte(encoded), &got); err != nil ||
		fmt.Sprintf("%q", got) != `{[{{["NOOP\\r\\n"]}} {{["USER \\xff\\n" "PASS\\n"]}}] [{"ctx.Access" "0" "2"} {"user\x1b[2J\t" "\"\"" "\"a\""} {"home" "NULL" "set"}]}` {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEveryQuestionGetsAClearAnswer(t *testing.T) {
	learned, paper := explain.Of(ftp(schemas.MethodLearned).Campaign), explain.Of(ftp(schemas.MethodPaper).Campaign)
	young := &campaign{Campaign: fold.New()}
	young.add(&schemas.Campaign{Inference: 1, Settings: schemas.Settings{Method: schemas.MethodLearned}})
	early := explain.Of(young.Campaign)
	young.add(&schemas.Calibration{Inference: 1, Order: 1, Method: schemas.MethodLearned, Learned: &schemas.Learned{Executions: 8}})
	for _, c := range []struct {
		machine *explain.Machine
		ids     []schemas.StateID
		want    []string
	}{
		{learned, nil, []string{"0 seeds 0 (the start)", `2 seeds 1 USER \xff\n user set`, "from 40 executions", "start: home = NULL global; follows from the others ctx.Access = 0 heap block from session_new user", "3 counter"}},
		{learned, []schemas.StateID{3}, []string{"ctx.Access = 2 heap", `> PASS\n`}},
		{learned, []schemas.StateID{2, 2}, []string{"Both are state 2", `> USER \xff\n`}},
		{learned, []schemas.StateID{3, 0}, []string{"ctx.Access: 2 → 0", "State 0 needs no input"}},
		{learned, []schemas.StateID{0, 1}, []string{"No place differs: state 1 is", "leads from 0 to 1: > NOOP"}},
		{learned, []schemas.StateID{3, 4}, []string{"ctx.Access: 2 → 2 / 3", `"a" → ?`, "No input of the corpus reaches state 4"}},
		{paper, []schemas.StateID{1, 3}, []string{"paper's method", "resume the campaign with --inference learned", `> PASS\n`}},
		{paper, nil, []string{`3 seeds 2 PASS\n`, "--inference learned"}},
		{early, nil, []string{"Nothing has been learned yet"}},
		{explain.Of(young.Campaign), nil, []string{"No place that holds state was found in 8 executions"}},
		{explain.Of(fold.New()), []schemas.StateID{0, 0}, []string{"Both are state 0"}},
	} {
		shown, _ := answer(t, c.machine, c.ids...)
		for _, want := range c.want {
			if !strings.Contains(strings.Join(strings.Fields(shown), " "), want) {
				t.Errorf("%v: %q is missing from\n%s", c.ids, want, shown)
			}
		}
	}
	for machine, want := range map[*explain.Machine]string{learned: "no state 9: they go from 0 to 4", early: "only the start state"} {
		if a, err := machine.Answer("", 0, 9); err == nil || !strings.Contains(err.Error(), want) || a != nil {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMachineAgreesWithTheScheduler(t *testing.T) {
	c := ftp(schemas.MethodLearned)
	m, model := explain.Of(c.Campaign), c.Scheduler.Model()
	sameState := func(a explain.State, b scheduler.State) bool { return a.State == b }
	sameTransition := func(a explain.Transition, b scheduler.Transition) bool { return a.Transition == b }
	if !slices.EqualFunc(m.States, model.States(), sameState) || !slices.EqualFunc(m.Transitions, model.Transitions(), sameTransition) || m.States[1].Selected != 1 {
		t.Errorf("got %+v", m)
	}
}

func TestANewInferenceHasItsOwnMeanings(t *testing.T) {
	c := ftp(schemas.MethodLearned)
	adoption := &schemas.Adoption{
		Digests: []string{"aa", "bb"}, Meanings: []schemas.Meaning{{Label: "phase=IN", Values: []string{"IN"}}},
		Learned: &schemas.Learned{Places: []schemas.Place{{Name: "phase", Start: "OUT"}}},
	}
	c.add(&schemas.Campaign{Inference: 2, Adopted: adoption}, &schemas.Calibration{Inference: 2, Order: 1, Method: schemas.MethodLearned, Learned: adoption.Learned, Adopted: adoption},
		&schemas.StateAdded{Inference: 1, Order: 9, State: 5})
	c.run(schemas.TaskImport, c.Scheduler.Model().Corpus()[0].Input, path(1, 1, 1, 1))
	m := explain.Of(c.Campaign)
	_, adopted := m.State(2)
	_, stale := m.State(5)
	a, err := m.Answer("", 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	if d := a.Differences; len(m.States) != 2 || m.States[1].Label != "phase=IN" || !adopted || stale || len(d) != 1 || d[0].From != "OUT" || d[0].To != "IN" {
		t.Errorf("got %+v, with the differences %+v", m, d)
	}
}

func TestExamplesAreShortAndWellFormed(t *testing.T) {
	route := func(id int, kept scheduler.Kept, states []schemas.StateID, messages ...string) explain.Route {
		return explain.Route{Entry: &scheduler.Entry{ID: id, Kept: kept, Input: input(messages...)}, States: states}
	}
	// Each takes 1 → 2, and is a better example than the next.
	candidates := []explain.Route{
		route(7, scheduler.KeptSeed, path(1, 2), "HELLO\r\n", "LOGIN me\r\n"),
		route(6, scheduler.KeptSeed, path(1, 2), "HELLO\r\n", "LOGIN myself\r\n"),
		route(5, scheduler.KeptCoverage, path(1, 2), "HELLO\r\n", "HELLO\r\n"),
		route(4, scheduler.KeptCoverage, path(1, 2), "HI\r\n", "LOG\r\n"),
		route(3, scheduler.KeptCoverage, path(1, 1, 2), "H", "I", "LOG\r\n"),
		route(2, scheduler.KeptCoverage, path(1, 2), "HELLO\r\n", "L\x00\n"),
		route(1, scheduler.KeptCoverage, path(1, 2, 2, 2), "HELLO THERE\r\n", "\r\n"),
	}
	for i, best := range candidates {
		routes := append(slices.Clone(candidates[i:]), route(0, scheduler.KeptSeed, path(1), "HELLO\r\n"), route(8, scheduler.KeptState, nil, "unplaced"))
		m := explain.New(explain.Inference{}, routes)
		if got := m.Transitions[len(m.Transitions)-1]; got.From != 1 || got.Example.Entry != best.Entry.ID || len(got.Example.Input) != len(best.Entry.Input) || got.FromSeed != (i < 2) {
			t.Errorf("got %+v, want the entry %d", got, best.Entry.ID)
		}
		// Fewer messages come before fewer bytes.
		if got := m.States[2].Shortest; i <= 3 && got.Entry != 4 {
			t.Errorf("the shortest input is %q", got.Input)
		}
		slices.Reverse(routes)
		if !reflect.DeepEqual(m, explain.New(explain.Inference{}, routes)) {
			t.Error("the order of the routes matters")
		}
	}
}

func TestAVoidRevisionExplainsNothing(t *testing.T) {
	learned := func(name string) *schemas.Learned { return &schemas.Learned{Places: []schemas.Place{{Name: name}}} }
	c := ftp(schemas.MethodLearned)
	c.add(&schemas.Campaign{Inference: 2},
		&schemas.Calibration{Inference: 2, Order: 1, Method: schemas.MethodLearned, Learned: learned("void"), Revises: 1},
		&schemas.Calibration{Inference: 2, Order: 1, Method: schemas.MethodLearned, Learned: learned("first")})
	if m := explain.Of(c.Campaign); m.Inference != 2 || m.Places[0].Name != "first" {
		t.Errorf("after a revision that lost to a session, got %+v", m)
	}
	c.add(&schemas.Calibration{Inference: 3, Order: 1, Method: schemas.MethodLearned, Learned: learned("revised"), Revises: 2})
	if m := explain.Of(c.Campaign); m.Inference != 3 || m.Places[0].Name != "revised" {
		t.Errorf("after a revision of the current inference, got %+v", m)
	}
}
