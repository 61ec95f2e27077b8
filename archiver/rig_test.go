package archiver_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"statewalk/archiver"
	"statewalk/schemas"
	"statewalk/test/clickhousetest"
)

var server *clickhousetest.Server

// paper is the settings of a session that infers states by the paper's method.
var paper = schemas.Settings{Method: schemas.MethodPaper}

func TestMain(m *testing.M) {
	if err := withServer(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withServer(m *testing.M) error {
	dir, err := os.MkdirTemp("", "statewalk-archive")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := clickhousetest.Find(); err != nil {
		return err
	}
	server, err = clickhousetest.Start(context.Background(), dir)
	if err != nil {
		return err
	}
	defer server.Kill()
	m.Run()
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a database of the test's own.
type rig struct {
	*testing.T
	*archiver.Archive
}

func connect(t *testing.T) rig {
	t.Helper()
	address, err := archiver.ParseURL(server.URL + "/" + regexp.MustCompile(`\W`).ReplaceAllString(t.Name(), "_") + fmt.Sprint("-", rand.Uint32()))
	check(t, err)
	archive, err := archiver.Connect(t.Context(), address)
	check(t, err)
	t.Cleanup(func() { check(t, archive.Close()) })
	return rig{t, archive}
}

func newRig(t *testing.T) rig {
	t.Helper()
	r := connect(t)
	check(t, r.Migrate(t.Context()))
	return r
}

type answer struct{ rows []string }

func (*answer) Columns([]string) error { return nil }

func (a *answer) Row(values []reflect.Value) error {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = fmt.Sprint(value)
	}
	a.rows = append(a.rows, strings.Join(cells, " "))
	return nil
}

// ask returns the rows, with | between them.
func (r rig) ask(query string) string {
	r.Helper()
	var a answer
	check(r.T, r.Query(r.Context(), query, "ftp", &a))
	return strings.Join(a.rows, "|")
}

func (r rig) expect(query, want string) {
	r.Helper()
	if got := r.ask(query); got != want {
		r.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

// A log is events one second apart.
type log []schemas.Stored

func (l *log) add(t *testing.T, events ...schemas.Event) {
	t.Helper()
	for _, event := range events {
		data, err := schemas.Encode(event)
		check(t, err)
		payload, err := schemas.Open(data)
		check(t, err)
		*l = append(*l, schemas.Stored{Position: schemas.Position(len(*l) + 1), Time: time.Unix(1_800_000_000+int64(len(*l)), 7), Payload: payload})
	}
}

func (l log) source(_ context.Context, from schemas.Position, visit func(schemas.Stored) error) error {
	for _, event := range l[min(max(int(from), 1)-1, len(l)):] {
		if err := visit(event); err != nil {
			return err
		}
	}
	return nil
}

var ftp = archiver.Stream{Campaign: "ftp"}

func (r rig) copy(stream archiver.Stream, l log) {
	r.Helper()
	through, err := r.Copy(r.Context(), stream, l.source, func(archiver.Receipt) {})
	if err != nil || int(through) != len(l) {
		r.Fatalf("copied through %d of %d: %v", through, len(l), err)
	}
}

func (r rig) read(stream archiver.Stream) (l log) {
	r.Helper()
	end, err := r.End(r.Context(), stream)
	check(r.T, err)
	check(r.T, r.Read(r.Context(), stream, 1, end, func(event schemas.Stored) error {
		l = append(l, event)
		return nil
	}))
	return l
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func input(messages ...string) (in schemas.Input) {
	for _, message := range messages {
		in = append(in, []byte(message))
	}
	return in
}

// sampleLog is a seed, a mutant that crashes, and a job that ran twice.
func sampleLog(t *testing.T) (l log) {
	seed := schemas.Run{
		ID: schemas.ExecutionID{Job: 1}, Inference: 1, Task: schemas.TaskCalibrate, Reason: schemas.ReasonRequested, Input: input("USER", "PASS", "unsent"),
		Delivered: 2, Outcome: schemas.OutcomeOK, Coverage: schemas.Coverage{schemas.NewHit(7, 1), schemas.NewHit(9, 4)},
	}
	mutant := schemas.Run{
		ID: schemas.ExecutionID{Job: 2, Step: 3}, Inference: 1, Task: schemas.TaskStacked, Reason: schemas.ReasonFinding, Operators: []string{"flip"},
		Input: input("'); DROP TABLE raw_events; --\x00\xff"), Delivered: 1, Outcome: schemas.OutcomeCrash,
	}
	execution := func(run schemas.Run, reply string) *schemas.Execution {
		return &schemas.Execution{Run: run, Replies: input("220", reply), Trace: schemas.Trace{Snapshots: []schemas.Snapshot{
			{Moment: schemas.MomentWait, Patches: []schemas.Patch{{Data: append(noise(1, 3000), make([]byte, 9000)...)}}},
			{Message: 1, Moment: schemas.MomentSend, Patches: []schemas.Patch{{Data: []byte(reply)}}},
			{Message: 1, Moment: schemas.MomentWait, Patches: []schemas.Patch{{Data: noise(reply[0], 500)}}},
		}}}
	}
	job := &schemas.Job{ID: 2, Inference: 1, Task: schemas.TaskStacked, Target: 1, Position: 1}
	finding := &schemas.Finding{Execution: mutant.ID, Outcome: schemas.OutcomeCrash, Signature: "s", Title: "first", Stack: []schemas.Frame{{Function: "parse"}}}
	l.add(t, &schemas.Campaign{Name: "ftp", Settings: paper, Inference: 1, Command: []string{"./server"}}, &schemas.Job{ID: 1, Inference: 1, Task: schemas.TaskCalibrate},
		execution(seed, "331"), &schemas.JobDone{Job: 1, Executions: 5, Messages: 10},
		&schemas.Calibration{Inference: 1, Order: 1, Epsilon: 5}, &schemas.StateAdded{Inference: 1, Order: 2, State: 1, Source: 3, Message: 1},
		&schemas.StateAdded{Inference: 1, Order: 3, State: 2, Source: 3, Message: 2},
		&schemas.StateSequence{Run: seed, Source: 3, States: []schemas.StateID{0, 1, 2}},
		job, finding, execution(mutant, "500"), &schemas.StateSequence{Run: mutant, Source: 11, States: []schemas.StateID{0, 1}},
		&schemas.Campaign{Name: "ftp", Settings: paper, Inference: 1, Command: []string{"./server", "-v"}},
		job, &schemas.Finding{Execution: mutant.ID, Signature: "s", Title: "second"}, execution(mutant, "550"),
		&schemas.JobDone{Job: 2, Executions: 95, Messages: 90, Operators: []schemas.OperatorUse{{Name: "flip", Inputs: 60}}},
		&schemas.EpsilonChanged{Inference: 1, Order: 4, Epsilon: 15})
	return l
}

// expectSampleLog checks every view.
func (r rig) expectSampleLog() {
	r.Helper()
	for query, want := range map[string]string{
		"SELECT sessions, executions, messages, seconds, command FROM campaigns":                                  "2 100 100 15 [./server -v]",
		"SELECT toUnixTimestamp(time) FROM sessions ORDER BY time":                                                "1800000000|1800000012",
		"SELECT job, seconds, parent, target_state, prefix, done, executions FROM jobs ORDER BY job":              "1 1 -1 0 0 1 5|2 8 0 1 1 1 95",
		"SELECT job, operator, executions FROM operators":                                                         "2 flip 60",
		"SELECT execution, reason, outcome, operators, delivered, edges FROM executions ORDER BY job":             "3 requested ok [] 2 2|11 finding crash [flip] 1 0",
		"SELECT step, message, reply FROM messages ORDER BY execution, step":                                      "0  220|1 USER 331|2 PASS |0  220|1 '); DROP TABLE raw_events; --\x00\xff 500",
		"SELECT step, moment, changed_bytes, length(dump) FROM snapshots WHERE execution = 3":                     "0 wait 12000 32|1 send 3 0|1 wait 500 32",
		"SELECT count(), uniqExact(dump) FROM dumps":                                                              "3 3",
		"SELECT inference, is_replay, epsilon FROM inferences":                                                    "live 0 15",
		"SELECT seconds, epsilon FROM epsilons ORDER BY seconds":                                                  "4 5|16 15",
		"SELECT state, execution, step FROM states WHERE inference = 'live' ORDER BY state":                       "1 3 1|2 3 2",
		"SELECT execution, outcome, states FROM paths ORDER BY execution":                                         "3 ok [0 1 2]|11 crash [0 1]",
		"SELECT execution, step, from_state, to_state, length(message) FROM transitions ORDER BY execution, step": "3 1 0 1 4|3 2 1 2 4|11 1 0 1 31",
		"SELECT edge, execution FROM coverage ORDER BY edge":                                                      "7 3|9 3",
		"SELECT kind, title, stack, execution, replies FROM findings":                                             "crash first [parse] 11 [220 500]",
		"SELECT count(), countIf(kind = 'execution'), countIf(error != '') FROM events":                           "18 3 0",
	} {
		r.expect(query, want)
	}
}
