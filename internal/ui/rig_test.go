package ui

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"statewalk/internal/campaign"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/history"
	"statewalk/schemas"
	"statewalk/test/browsertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig plays a campaign's stages, on a real log in a real folder.
type rig struct {
	*testing.T
	dir    string
	folder *folder.Folder
	log    *bus.Bus
	job    schemas.JobID
	// inference is the latest, and order that of its last event.
	inference schemas.InferenceID
	order     uint64
	// last is the position of the latest execution.
	last    schemas.Position
	notices []string
	// memory has what the server's memory begins with in a state. It is random in the others.
	memory map[schemas.StateID][]byte
}

// A step is a message, its reply and the state after it.
type step struct {
	message, reply string
	state          schemas.StateID
}

const (
	greeting   = "220 ready\r\n"
	memorySize = 256
)

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir()}
	t.Cleanup(r.leave)
	r.start()
	return r
}

func (r *rig) start() {
	var err error
	r.folder, err = folder.Claim(r.dir)
	check(r.T, err)
	r.log, err = bus.Open(r.folder.LogDir())
	check(r.T, err)
	check(r.T, r.log.Share())
}

// end stops the session as Ctrl-C does.
func (r *rig) end() {
	r.publish(&schemas.Stopped{Reason: "it was interrupted"})
	r.leave()
}

// leave lets go of the folder. Without end, that is what a killed session does.
func (r *rig) leave() {
	if r.log != nil {
		check(r.T, errors.Join(r.log.Close(), r.folder.Close()))
		r.log = nil
	}
}

func (r *rig) publish(events ...schemas.Event) (last schemas.Position) {
	for _, event := range events {
		var err error
		last, err = r.log.Publish(r.Context(), event)
		check(r.T, err)
	}
	return last
}

func inputOf(steps []step) (input schemas.Input) {
	for _, s := range steps {
		input = append(input, []byte(s.message))
	}
	return input
}

// begin runs the one seed. With nothing learned, the method is the paper's.
func (r *rig) begin(name string, learned *schemas.Learned, seed ...step) {
	method := map[bool]string{true: schemas.MethodPaper, false: schemas.MethodLearned}[learned == nil]
	r.inference, r.order = 1, 1
	r.publish(&schemas.Campaign{
		Name: name, Command: []string{"/usr/sbin/" + name}, Build: "b", Inference: 1,
		Settings: schemas.Settings{Method: method}, Seeds: []schemas.Seed{{Name: name + ".raw", Input: inputOf(seed)}},
	}, &schemas.Ready{}, &schemas.Calibration{Inference: 1, Order: 1, Method: method, Epsilon: 5, Learned: learned})
	r.execute(schemas.TaskCalibrate, seed)
}

// revise opens the next inference, as an analyzer does that has learned more.
func (r *rig) revise(learned *schemas.Learned) {
	r.inference, r.order = r.inference+1, 1
	r.publish(&schemas.Calibration{
		Inference: r.inference, Revises: r.inference - 1, Since: 1, Order: 1, Method: schemas.MethodLearned, Epsilon: 5, Learned: learned,
	})
}

func (r *rig) mean(state schemas.StateID, label string, values ...string) {
	r.order++
	r.publish(&schemas.StateAdded{Inference: r.inference, Order: r.order, State: state, Meaning: schemas.Meaning{Label: label, Values: values}})
}

// find adds an input to the corpus.
func (r *rig) find(steps ...step) { r.execute(schemas.TaskStacked, steps) }

// execute gives each state memory of its own, so that a sweep with a small radius finds the same machine.
func (r *rig) execute(task schemas.Task, steps []step) {
	r.job++
	e := &schemas.Execution{Replies: [][]byte{[]byte(greeting)}, Run: schemas.Run{
		ID: schemas.ExecutionID{Job: r.job}, Inference: r.inference, Task: task, Reason: schemas.ReasonCoverage, Input: inputOf(steps),
		Delivered: len(steps), Outcome: schemas.OutcomeOK, Coverage: schemas.Coverage{schemas.NewHit(uint32(r.job), 1)},
	}}
	e.Trace.Regions = []schemas.Region{{Storage: schemas.StorageGlobal, Address: 0x1000, Size: memorySize, End: len(steps) + 1}}
	e.Trace.Snapshots = []schemas.Snapshot{{Moment: schemas.MomentWait}}
	states := []schemas.StateID{schemas.StartState}
	for i, s := range steps {
		memory := r.memory[s.state]
		if memory == nil {
			memory = make([]byte, memorySize)
			_, _ = rand.NewChaCha8([32]byte{byte(s.state), byte(s.state >> 8)}).Read(memory)
		}
		e.Trace.Snapshots = append(e.Trace.Snapshots, schemas.Snapshot{Message: i + 1, Moment: schemas.MomentWait, Patches: []schemas.Patch{{Data: memory}}})
		e.Replies, states = append(e.Replies, []byte(s.reply)), append(states, s.state)
	}
	r.last = r.publish(e)
	r.publish(&schemas.StateSequence{Run: e.Run, Source: r.last, States: states},
		&schemas.JobDone{Job: r.job, Inference: r.inference, Task: task, Executions: 100, Published: 1})
}

var (
	user = step{"USER ann\r\n", "331 password, please\r\n", 2}
	pass = step{"PASS secret\r\n", "230-welcome\r\n230 logged in\r\n", 3}
)

// playLogin gives the campaign five states and a crash.
func (r *rig) playLogin() {
	r.begin("ftpd", &schemas.Learned{
		Places: []schemas.Place{
			{Name: "session.phase", Where: "global", Start: "GREETED"}, {Name: "session.phase", Where: "global", Start: "GREETED"},
			{Name: "session.binary", Where: "global", Start: "0"}, {Name: "rename_from", Where: "heap block from cmd_rnfr", Start: "NULL"},
		},
		Ignored: []schemas.Ignored{{Reason: "counts requests", Places: 7}},
	}, step{"NOOP\r\n", "200 ok\r\n", 1}, user, pass, step{"PWD\r\n", "257 /\r\n", 3}, step{"TYPE I\r\n", "200 binary\r\n", 4})
	r.mean(1, "phase=GREETED", "GREETED", "GREETED", "0", "NULL")
	r.mean(2, "phase=NAMED", "NAMED", "NAMED", "0", "NULL")
	r.mean(3, "phase=LOGGED_IN", "LOGGED_IN", "LOGGED_IN", "0", "NULL")
	r.mean(4, "phase=LOGGED_IN binary=1", "LOGGED_IN", "LOGGED_IN", "1", "NULL")
	r.mean(5, "phase=LOGGED_IN rename_from=set", "LOGGED_IN", "LOGGED_IN", "0", "set")
	r.find(user, step{"PASS wrong\r\n", "530 no\r\n", 1}, step{"HELP\r\n", "", 1})
	r.find(user, pass, step{"RNFR a\r\n", "350 go on\r\n", 5}, step{"RNTO b\r\n", "250 renamed\r\n", 3})
	r.find(user, pass, step{"TYPE I\r\n", "200 binary\r\n", 4}, step{"TYPE A\r\n", "200 text\r\n", 3})
	r.crash("5d41402a")
}

// crash publishes a finding, after the changes.
func (r *rig) crash(id string, changes ...func(*schemas.Finding)) {
	finding := &schemas.Finding{
		Inference: 1, Outcome: schemas.OutcomeCrash, Signature: id, Keys: []string{id}, Title: "heap-use-after-free in cmd_rnto",
		Input: inputOf([]step{user, pass, {message: "RNTO b\r\n"}}), Replies: [][]byte{[]byte(greeting), []byte(user.reply), []byte(pass.reply)},
		Stack:  []schemas.Frame{{Module: "libc.so.6", Function: "strlen"}, {Module: "ftpd", Offset: 0x1234, Function: "cmd_rnto", File: "rename.c", Line: 41}},
		Blamed: 1, Output: []byte("READ of size 1\n"), Reruns: 3, Reproduced: 3,
	}
	for _, change := range changes {
		change(finding)
	}
	r.publish(finding)
}

// playWander gives the campaign as many states as asked for, a few messages from the start, and five times the transitions.
func (r *rig) playWander(learned *schemas.Learned, states int) {
	const seed = 1
	r.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	to := func(state int) step {
		return step{fmt.Sprintf("GO %d\r\n", state), fmt.Sprintf("200 at %d\r\n", state), schemas.StateID(state)}
	}
	ways := [][]step{nil, {to(1)}}
	r.begin("wanderer", learned, ways[1]...)
	for state := 2; state <= states; state++ {
		way := append(append([]step{}, ways[1+random.IntN(state-1)]...), to(state))
		ways = append(ways, way)
		r.find(append(way[:len(way):len(way)], to(state), to(1+random.IntN(state)), to(1+random.IntN(state)), to(1+random.IntN(state)))...)
	}
}

// byteAt returns a place among the first eight bytes of the server's memory.
func byteAt(offset int, name string) schemas.Place {
	return schemas.Place{
		Object: schemas.Object{Storage: schemas.StorageGlobal, Size: memorySize}, Offset: uint64(offset), Width: 1, View: schemas.ViewByte,
		Initial: []uint64{0}, Name: name, Where: "global", Start: "0",
	}
}

// playHouse gives the campaign 150 states, which are the positions of eight switches. The message FLIP NAME changes that switch, and no other.
func (r *rig) playHouse() {
	const seed, states = 1, 150
	r.Logf("seed %d", seed)
	random, learned := rand.New(rand.NewPCG(seed, 0)), new(schemas.Learned)
	switches := strings.Fields("door lamp oven heater window alarm garden_sprinkler radio")
	for i, name := range switches {
		learned.Places = append(learned.Places, byteAt(i, name))
	}
	r.memory = map[schemas.StateID][]byte{1: make([]byte, len(switches))}
	ids, ways := map[string]schemas.StateID{string(r.memory[1]): 1}, [][]step{{{"KNOCK\r\n", "200 come in\r\n", 1}}}
	r.begin("house", learned, ways[0]...)
	r.mean(1, "as at the start", slices.Repeat([]string{"0"}, len(switches))...)
	for len(ids) < states {
		way, flipped := ways[random.IntN(len(ways))], random.IntN(len(switches))
		memory := slices.Clone(r.memory[way[len(way)-1].state])
		memory[flipped] ^= 1
		id, known := ids[string(memory)]
		if !known {
			var label, values []string
			for i, value := range memory {
				values = append(values, fmt.Sprint(value))
				if value != 0 {
					label = append(label, switches[i]+"=1")
				}
			}
			id = schemas.StateID(len(ids) + 1)
			ids[string(memory)], r.memory[id] = id, memory
			r.mean(id, strings.Join(label, ", "), values...)
		}
		way = append(slices.Clip(way), step{"FLIP " + switches[flipped] + "\r\n", "200 flipped\r\n", id})
		if !known {
			ways = append(ways, way)
		}
		r.find(way...)
	}
}

func (r *rig) source(sweep string) Source {
	choice, err := ParseSweep(sweep)
	check(r.T, err)
	return Source{Dir: r.dir, Sweep: choice, Read: func(ctx context.Context, work func(*history.History) error) error {
		return campaign.Read(ctx, campaign.Location{Dir: r.dir}, func(string) {}, work)
	}}
}

func (r *rig) Notify(message string) { r.notices = append(r.notices, message) }

func (*rig) Meter(string) func(done, total schemas.Position) { return func(_, _ schemas.Position) {} }

// report ends the campaign, and opens its file.
func (r *rig) report(sweep string) *browsertest.Tab {
	r.end()
	page, err := Render(r.Context(), r.source(sweep), r)
	check(r.T, err)
	return open(r.T, page)
}

func open(t *testing.T, page []byte) *browsertest.Tab {
	path := filepath.Join(t.TempDir(), "report.html")
	check(t, os.WriteFile(path, page, 0o644))
	return browsertest.Open(t, path)
}

func (r *rig) serve(sweep string) (url string, stop func()) { return r.serveOn("127.0.0.1:0", sweep) }

func (r *rig) serveOn(address, sweep string) (url string, stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	ready, ended := make(chan string, 1), make(chan struct{})
	source := r.source(sweep)
	go func() {
		defer close(ended)
		if err := Serve(ctx, source, address, func(url string, _ bool) { ready <- url }); err != nil {
			r.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-ended
	}
	r.Cleanup(stop)
	select {
	case url = <-ready:
	case <-ended:
		r.Fatal("the server has ended before it had a page")
	}
	return url, stop
}

func node(id int) string { return fmt.Sprintf(`#graph [data-state="%d"] rect`, id) }

// checkDrawing checks that every state is in sight, and that none covers another or a label.
func checkDrawing(t *testing.T, tab *browsertest.Tab, states int) {
	t.Helper()
	flaws := browsertest.Eval[string](tab, `(() => {
		const frame = document.getElementById("graph").getBoundingClientRect();
		const boxes = [...document.querySelectorAll("#graph rect")].map((e) => [e.parentNode.textContent, e.getBoundingClientRect()]).filter(([, r]) => r.width > 0);
		return boxes.flatMap(([name, a], i) => [
			...(a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom ? [name + " is out of sight"] : []),
			...boxes.slice(0, i).filter(([, b]) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom).map(([other]) => name + " covers " + other),
		]).join("\n");
	})()`)
	if drawn := tab.Count("#graph .node"); flaws != "" || drawn != states+1 {
		t.Errorf("%d states are drawn, want %d and the start\n%s", drawn-1, states, flaws)
	}
}
