package capture

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// take does what the runtime does for blocks that have the given contents.
func take(raw *contract.Snapshot, dumps []contract.Dump, contents [][]byte) {
	raw.Count, raw.Complete = uint32(copy(raw.Dumps[:], dumps)), 1
	for i, dump := range dumps {
		for j, b := range contents[i] {
			if at := int(dump.Offset) + j; raw.Data[at] != b {
				raw.Data[at], raw.Filled[at/contract.Stretch], raw.Changed[at/contract.Stretch] = b, 1, 1
			}
		}
	}
}

// Bytes have two values and few places, so that an image often holds already what a block comes to have.
func TestPatchesRebuildEachSnapshotWhateverTheImagesHeld(t *testing.T) {
	const slots, room = 3, 3 * contract.Stretch
	random, shared := rand.New(rand.NewPCG(1, 1)), new(contract.Shared)
	library := NewLibrary(shared)
	for range 300 {
		recorder, dumps, contents := library.NewRecorder(), make([]contract.Dump, slots), make([][]byte, slots)
		var want [][][]byte
		objects := uint64(0)
		for message := range 6 {
			for image := range shared.Snapshots {
				switch i := random.IntN(slots); random.IntN(6) {
				case 0:
					dumps[i], contents[i] = contract.Dump{}, nil
				case 1, 2:
					objects, contents[i] = objects+1, make([]byte, contract.Stretch+1)
					dumps[i] = contract.Dump{Object: objects, Size: contract.Stretch + 1, Storage: uint8(schemas.StorageHeap)}
					fallthrough
				case 3:
					dumps[i].Offset = uint32(i*room + random.IntN(2)*contract.Stretch)
				}
				for _, block := range contents {
					if block != nil {
						block[random.IntN(2)*contract.Stretch] = byte(random.IntN(2))
					}
				}
				take(&shared.Snapshots[image], dumps, contents)
				if random.IntN(5) == 0 {
					shared.Snapshots[image].Complete = 0
					continue
				}
				byObject := make([][]byte, objects+1)
				for i, dump := range dumps {
					byObject[dump.Object] = slices.Clone(contents[i])
				}
				want = append(want, byObject)
			}
			recorder.Record(message, true)
		}
		trace := recorder.Finish()
		err := trace.Walk(func(snapshot int, memory [][]byte) {
			got := make([][]byte, len(want[snapshot]))
			for i, block := range memory {
				if block != nil {
					got[trace.Regions[i].Object] = block
				}
			}
			if !slices.EqualFunc(got, want[snapshot], bytes.Equal) {
				t.Fatalf("snapshot %d of %+v is wrong", snapshot, trace.Regions)
			}
		})
		if err != nil || len(trace.Snapshots) != len(want) {
			t.Fatalf("%d of %d snapshots: %v", len(trace.Snapshots), len(want), err)
		}
	}
}

func TestStrayWritesToTheDumpsCostBoundedMemory(t *testing.T) {
	random, shared := rand.New(rand.NewPCG(1, 1)), new(contract.Shared)
	recorder, raw := NewLibrary(shared).NewRecorder(), &shared.Snapshots[0]
	var most uint64
	for message := range 20 {
		for i := range 1000 {
			raw.Dumps[i] = contract.Dump{
				Object: random.Uint64(), Size: random.Uint64() >> (41 * random.IntN(2)), Offset: random.Uint32() >> random.IntN(16), Storage: uint8(random.IntN(6)),
			}
		}
		raw.Count, raw.Complete = 1000, 1
		recorder.Record(message, true)
		var held uint64
		for key := range recorder.open {
			held += key.size
		}
		most = max(most, held)
	}
	if most == 0 || most > 2*schemas.MaxSnapshotSize {
		t.Errorf("the regions had up to %d bytes", most)
	}
}
