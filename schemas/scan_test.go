package schemas

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

// fill gives every field of a value a random one, so that a new field is covered too.
func fill(random *rand.Rand, v reflect.Value) {
	switch kind := v.Kind(); {
	case random.IntN(8) == 0:
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fill(random, field)
		}
	case kind == reflect.Slice:
		n := random.IntN(4)
		if v.Type().Elem().Kind() == reflect.Uint8 || random.IntN(30) == 0 {
			n = random.IntN(20)
		}
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for _, item := range v.Seq2() {
			fill(random, item)
		}
	case kind == reflect.String:
		v.SetString(string(make([]byte, random.IntN(300))))
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(random.Int64() >> random.IntN(64))
	default:
		v.SetUint(random.Uint64() >> random.IntN(64))
	}
}

func TestScannerAgreesWithTheGeneralDecoder(t *testing.T) {
	const seed = 1
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for round := range 400 {
		kind := [...]Kind{KindExecution, KindStateSequence}[round%2]
		event := newEvent(kind)
		fill(random, reflect.ValueOf(event).Elem())
		whole := must(marshal(event))
		for damage := range 20 {
			body := bytes.Clone(whole)
			if damage > 0 {
				body[random.IntN(len(body))] = byte(random.Uint32())
				body = body[:len(body)-random.IntN(2)*random.IntN(len(body))]
			}
			got := scanEvent(kind, body)
			if got == nil && damage > 0 {
				continue
			}
			want := newEvent(kind)
			if checkShape(body) != nil || msgpack.Unmarshal(body, want) != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("round %d, damage %d:\n got %+v\nwant %+v", round, damage, got, want)
			}
		}
	}
}

// typicalExecution has the proportions of a median execution of a campaign on dnsmasq.
func typicalExecution() *Execution {
	const regions, snapshots, patchesEach, patchSize, edges = 262, 8, 54, 52, 760
	random := rand.New(rand.NewPCG(1, 0))
	e := &Execution{Method: MethodLearned, Run: Run{Task: TaskStacked, Reason: ReasonCoverage, Outcome: OutcomeOK}}
	for range edges {
		e.Run.Coverage = append(e.Run.Coverage, NewHit(random.Uint32N(PlainMapSize), 1))
	}
	for i := range uint64(regions) {
		e.Trace.Regions = append(e.Trace.Regions, Region{
			Object: i, Storage: StorageHeap, Address: random.Uint64N(1 << 47), Size: random.Uint64N(1024), Site: random.Uint64N(1 << 47), End: snapshots,
		})
	}
	for message := range snapshots {
		snapshot := Snapshot{Message: message, Moment: MomentWait}
		for range patchesEach {
			snapshot.Patches = append(snapshot.Patches, Patch{Region: random.IntN(regions), Offset: random.Uint64N(1024), Data: make([]byte, patchSize)})
		}
		e.Trace.Snapshots = append(e.Trace.Snapshots, snapshot)
		e.Run.Input, e.Replies = append(e.Run.Input, make([]byte, 40)), append(e.Replies, make([]byte, 80))
	}
	return e
}

// BenchmarkDecode shows what the scanner saves.
func BenchmarkDecode(b *testing.B) {
	body := must(marshal(typicalExecution()))
	b.Run("scanner", func(b *testing.B) {
		for b.Loop() {
			if scanEvent(KindExecution, body) == nil {
				b.Fatal("the scanner gave up")
			}
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			if checkShape(body) != nil || msgpack.Unmarshal(body, new(Execution)) != nil {
				b.Fatal("the library refused the event")
			}
		}
	})
}
