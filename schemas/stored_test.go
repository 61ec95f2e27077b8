package schemas

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

func TestDumpsAreThePatchesOfEachSnapshot(t *testing.T) {
	execution := &Execution{Replies: [][]byte{[]byte("patches")}, Trace: Trace{Snapshots: []Snapshot{
		{Patches: []Patch{{Data: []byte("first")}, {Region: 1, Offset: 9, Data: make([]byte, 5000)}}},
		{Message: 1},
		{Message: 2, Patches: []Patch{{Data: []byte("last")}}},
	}}}
	payload := must(Open(must(Encode(execution))))
	spans := must(payload.Dumps())
	if len(spans) != len(execution.Trace.Snapshots) {
		t.Fatalf("got %v", spans)
	}
	for i, span := range spans {
		var patches []Patch
		err := msgpack.Unmarshal(payload.Body[span.Start:span.End], &patches)
		if err != nil || !reflect.DeepEqual(patches, execution.Trace.Snapshots[i].Patches) {
			t.Errorf("snapshot %d: got %v, %v", i, patches, err)
		}
	}
}

func TestClockCountsOnlyFuzzing(t *testing.T) {
	var clock Clock
	for _, step := range []struct {
		at, want int64
		event    Event
	}{
		{100, 0, &Symbols{}}, {101, 0, &Campaign{}}, {104, 3, &Job{}}, {102, 3, &Job{}}, {103, 4, &JobDone{}},
		{500, 4, &Evicted{}}, {600, 4, &SetAside{Of: KindSymbols}}, {601, 4, &Campaign{}}, {603, 6, &SetAside{Of: KindJob}},
		{605, 8, &Lease{}}, {700, 8, &Lease{Idle: true}}, {701, 9, &Job{}}, {800, 9, &Stopped{}}, {900, 9, &SetAside{Position: 1, Of: KindJob}},
	} {
		clock.Advance(Record{Time: time.Unix(step.at, 0), Event: step.event})
		if clock.Elapsed != time.Duration(step.want)*time.Second {
			t.Fatalf("at %d it shows %v, want %d s", step.at, clock.Elapsed, step.want)
		}
	}
}

func TestTheClockStandsStillBetweenSessions(t *testing.T) {
	var clock Clock
	for i, event := range []Event{&Campaign{}, &Job{}, &Stopped{}, &Finding{}, &StateSequence{}, &Campaign{}, &Job{}} {
		clock.Advance(Record{Position: Position(i + 1), Time: time.Unix(int64(i+1), 0), Event: event})
	}
	if clock.Elapsed != 2*time.Second {
		t.Errorf("%v have passed, want a second for each job", clock.Elapsed)
	}
}

func TestALogFromBeforeTheReleaseIsRefused(t *testing.T) {
	stored := Stored{Payload: must(Open(must(Encode(&Campaign{Name: "old"}))))}
	if _, err := stored.Record(); err == nil || !strings.Contains(err.Error(), "before the first release") {
		t.Errorf("got %v", err)
	}
}
