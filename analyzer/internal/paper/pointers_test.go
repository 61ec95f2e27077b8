package paper

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"statewalk/analyzer/internal/dump"
	"statewalk/schemas"
)

func words(values ...uint64) string {
	var data []byte
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	return string(data)
}

// A layout is where one process happens to have things.
type layout struct {
	bias, program, heap, libc, arena, stack, canary uint64
	// stale are addresses that are in no mapping or region.
	stale []uint64
}

func randomLayout(random *rand.Rand, kind string) layout {
	page := func(bits int) uint64 { return random.Uint64N(1<<bits) << 12 }
	l := layout{bias: 0x5555_0000_0000 + page(28), libc: 0x7f00_0000_0000 + page(27), stack: 0x7ffc_0000_0000 + page(21), canary: random.Uint64() << 8}
	l.program, l.heap, l.arena = l.bias, l.bias+1<<20+page(13), l.libc-1<<26-page(16)
	switch kind {
	case "fixed address":
		l.bias, l.program, l.heap = 0, 0x400000, 0x1000000+page(13)
	case "sanitized":
		l.arena = 0x6110_0000_0000 + page(8)
		l.stale = []uint64{0x6030_0000_0000 + page(8), l.stack>>3 + 0x7fff8000}
	}
	l.stale = append(l.stale, l.heap+0x30000, l.libc-page(18)-8, l.stack+0x40000+page(8), l.stack&^0xffff_ffff|7)
	return l
}

// trace has the given words in a global, beside pointers of every sort.
func (l layout) trace(random *rand.Rand, state ...uint64) *script {
	s := &script{Trace: schemas.Trace{Canary: l.canary, Map: []schemas.Mapping{
		{Name: schemas.MapStack, Start: l.stack, End: l.stack + 0x21000},
		{Name: "libc.so.6", Start: l.libc, End: l.libc + 0x200000, Bias: l.libc},
		{Name: schemas.MapHeap, Start: l.heap, End: l.heap + 0x21000},
		{Name: schemas.MapProgram, Start: l.program, End: l.program + 0x8000, Bias: l.bias},
	}}}
	regions := []struct {
		storage       schemas.Storage
		address, site uint64
		data          string
	}{
		{schemas.StorageGlobal, l.program + 0x4000, l.program + 0x4000, words(state...)},
		{schemas.StorageGlobal, l.program + 0x5004, l.program + 0x5004, "skew" + words(l.heap+16)},
		{schemas.StorageGlobal, l.libc + 0x5000, l.libc + 0x5000, words(l.program+0x1234, l.libc+0x999)},
		{schemas.StorageHeap, l.heap + 16, l.program + 0x1100, words(l.stale...)},
		{schemas.StorageHeap, l.arena, l.program + 0x1200, words(l.arena+8, l.stack+0x100)},
		{schemas.StorageStack, l.stack + 0x100, l.program + 0x1000, words(l.canary, l.heap+32)},
	}
	for _, i := range random.Perm(len(regions)) {
		r := s.add(regions[i].storage, regions[i].address, 128)
		s.Regions[r].Site = regions[i].site
		s.write(r, 0, regions[i].data)
	}
	s.snapshot(1, wait)
	return s
}

func TestRelocationKeepsDigests(t *testing.T) {
	random := seeded(t)
	for _, kind := range []string{"position-independent", "fixed address", "sanitized"} {
		t.Run(kind, func(t *testing.T) {
			reference := randomLayout(random, kind).trace(random, 7).digests(t, 1)
			for range 200 {
				expectPattern(t, "aa", reference, randomLayout(random, kind).trace(random, 7).digests(t, 1))
			}

			l := randomLayout(random, kind)
			of := func(word uint64) *script { return l.trace(random, word) }
			expectPattern(t, "abcdd", of(0).digests(t, 1), of(l.program+0x1000).digests(t, 1), of(l.program+0x1010).digests(t, 1),
				of(l.heap+16).digests(t, 1), of(l.heap+64).digests(t, 1))

			space := dump.NewSpace(&of(0).Trace)
			text := func(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s + words(0))) }
			for _, word := range []uint64{
				1, 4096, 0x400100, 1_700_000_000, 1<<64 - 1, 30000<<32 | 2, 16384<<32 | 1,
				text("abc"), text("user"), text("ubuntu"), text("camera"), text("password"),
			} {
				data := []byte(words(word))
				space.ReplacePointers(data, 0)
				if string(data) != words(word) {
					t.Errorf("%#x became %x", word, data)
				}
			}
		})
	}
}
