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
