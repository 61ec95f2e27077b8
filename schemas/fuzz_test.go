package schemas

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

func FuzzScanner(f *testing.F) {
	for _, event := range samples() {
		if kind := event.Kind(); kind == KindExecution || kind == KindStateSequence {
			f.Add(must(marshal(event)), kind == KindExecution)
		}
	}
	f.Fuzz(func(t *testing.T, body []byte, traced bool) {
		kind := KindStateSequence
		if traced {
			kind = KindExecution
		}
		got, want := scanEvent(kind, body), newEvent(kind)
		if got == nil {
			return
		}
		if checkShape(body) != nil || msgpack.Unmarshal(body, want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("the scanner reads %+v, and the general decoder %+v", got, want)
		}
		if execution, ok := got.(*Execution); ok {
			checkDumps(t, body, &execution.Trace)
		}
	})
}

func checkDumps(t *testing.T, body []byte, trace *Trace) {
	spans, err := Payload{Body: body}.Dumps()
	if err != nil || len(spans) < len(trace.Snapshots) {
		t.Fatalf("%d snapshots are at %v, %v", len(trace.Snapshots), spans, err)
	}
	end := 0
	for _, span := range spans {
		if span.Start < end || span.End < span.Start || span.End > len(body) {
			t.Fatalf("the dumps of %d bytes are at %v", len(body), spans)
		}
		end = span.End
	}
	// An error is the answer to a malformed trace.
	_ = trace.Walk(func(index int, memory [][]byte) {
		for r, region := range trace.Regions {
			if memory[r] != nil && uint64(len(memory[r])) != region.Size {
				t.Fatalf("snapshot %d has %d bytes for %+v", index, len(memory[r]), region)
			}
		}
	})
}

func FuzzDecompress(f *testing.F) {
	f.Add(must(Compress(make([]byte, 1000))), uint16(1000))
	f.Add(bytes.Repeat([]byte("ab"), 100), uint16(0))
	f.Fuzz(func(t *testing.T, data []byte, size uint16) {
		if plain, err := Decompress(data, int(size)); err == nil && len(plain) != int(size) || err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatalf("asked for %d bytes, and got %d, %v", size, len(plain), err)
		}
		if packed := must(Compress(data)); len(packed) < len(data) && !bytes.Equal(must(Decompress(packed, len(data))), data) {
			t.Fatalf("%x does not survive compression", data)
		}
	})
}
