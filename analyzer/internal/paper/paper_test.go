package paper

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

const (
	send = schemas.MomentSend
	wait = schemas.MomentWait
)

func seeded(t testing.TB) *rand.Rand {
	const seed = 1
	t.Logf("seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// A script writes a trace in the order in which things happen.
type script struct {
	schemas.Trace
	patches []schemas.Patch
}

const forever = 1 << 20

// add makes a region that lasts until it is freed.
func (s *script) add(storage schemas.Storage, address, size uint64) int {
	s.Regions = append(s.Regions, schemas.Region{
		Object: uint64(len(s.Regions)), Storage: storage, Address: address, Size: size, First: len(s.Snapshots), End: forever,
	})
	return len(s.Regions) - 1
}

func (s *script) free(region int) { s.Regions[region].End = len(s.Snapshots) }

func (s *script) write(region int, offset uint64, data string) {
	s.patches = append(s.patches, schemas.Patch{Region: region, Offset: offset, Data: []byte(data)})
}

func (s *script) snapshot(message int, moment schemas.Moment) {
	s.Snapshots = append(s.Snapshots, schemas.Snapshot{Message: message, Moment: moment, Patches: s.patches})
	s.patches = nil
}

// pattern gives each distinct digest a letter, and a message without one a dash.
func pattern(digests ...*tlsh.Digest) string {
	var distinct []tlsh.Digest
	var letters []byte
	for _, d := range digests {
		if d == nil {
			letters = append(letters, '-')
			continue
		}
		if !slices.Contains(distinct, *d) {
			distinct = append(distinct, *d)
		}
		letters = append(letters, byte('a'+slices.Index(distinct, *d)))
	}
	return string(letters)
}

func (s *script) digests(t testing.TB, delivered int) []*tlsh.Digest {
	t.Helper()
	digests, err := new(Method).Digests(&s.Trace, delivered)
	if err != nil {
		t.Fatal(err)
	}
	return digests
}

func expectPattern(t *testing.T, want string, digests ...[]*tlsh.Digest) {
	t.Helper()
	if got := pattern(slices.Concat(digests...)...); got != want {
		t.Errorf("digests go %s, want %s", got, want)
	}
}

func TestWhichSnapshotIsTheState(t *testing.T) {
	var s script
	state := s.add(schemas.StorageGlobal, 0x1000, 64)
	s.snapshot(0, wait)
	s.write(state, 0, "replying")
	s.snapshot(1, send)
	s.write(state, 0, "idle....")
	s.snapshot(1, wait)
	s.snapshot(2, wait)
	s.write(state, 0, "replying")
	s.snapshot(4, send)
	expectPattern(t, "aa-b-", s.digests(t, 5))
	expectPattern(t, "aa", s.digests(t, 2))
	expectPattern(t, "--", new(script).digests(t, 2))
}

func TestLongLivedFilter(t *testing.T) {
	// The block is in the wait snapshots first to last, with other contents in each.
	for name, c := range map[string]struct {
		first, last int
		internal    bool
		want        string
	}{
		"from the start":               {0, 4, false, "abcd"},
		"from the first message":       {1, 4, false, "abcd"},
		"freed for the last message":   {0, 3, false, "abcd"},
		"freed earlier":                {0, 2, false, "aaaa"},
		"from the second message":      {2, 4, false, "aaaa"},
		"allocated by the C library":   {0, 4, true, "aaaa"},
		"gone after the first message": {0, 0, false, "aaaa"},
	} {
		t.Run(name, func(t *testing.T) {
			var s script
			block := s.add(schemas.StorageHeap, 0x1000, 64)
			s.Regions[block].First, s.Regions[block].End, s.Regions[block].Internal = c.first, c.last+1, c.internal
			for message, text := range []string{"zero", "one", "two", "three", "four"} {
				if message >= c.first && message <= c.last {
					s.write(block, 0, text)
				}
				s.snapshot(message, wait)
			}
			expectPattern(t, c.want, s.digests(t, 4))
		})
	}
}

func TestReallocCarriesLifetimeAndMasks(t *testing.T) {
	s := script{Trace: schemas.Trace{Buffers: []schemas.Buffer{{Address: 0x1020, Size: 32}}}}
	old := s.add(schemas.StorageHeap, 0x1000, 64)
	s.write(old, 0, "state")
	s.snapshot(1, wait)
	s.free(old)
	moved := s.add(schemas.StorageHeap, 0x2000, 64)
	s.Regions[moved].Object = s.Regions[old].Object
	s.write(moved, 0, "state")
	s.write(moved, 32, "request")
	s.snapshot(2, wait)
	s.write(moved, 0, "other")
	s.snapshot(3, wait)
	expectPattern(t, "aab", s.digests(t, 3))
}

// converse plays a server whose replying and waiting functions have frames of their own.
func converse(messages int, endsWithSend bool) *script {
	var s script
	s.write(s.add(schemas.StorageStack, 0x9000, 64), 0, "session")
	for message := range messages + 1 {
		for _, moment := range []schemas.Moment{send, wait} {
			if message == messages && moment == wait && endsWithSend {
				break
			}
			frame := s.add(schemas.StorageStack, 0x8000-0x100*uint64(moment), 64)
			s.write(frame, uint64(message), "temporary")
			s.snapshot(message, moment)
			s.free(frame)
		}
	}
	return &s
}

func TestShortConversationsIgnoreTemporaryFrames(t *testing.T) {
	long := converse(4, false).digests(t, 4)
	for messages := 1; messages <= 3; messages++ {
		for _, endsWithSend := range []bool{false, true} {
			expectPattern(t, "aaaaaaa"[:4+messages], long, converse(messages, endsWithSend).digests(t, messages))
		}
	}
	changed := converse(1, true)
	changed.Snapshots[0].Patches[0].Data = []byte("another")
	expectPattern(t, "aaaab", long, changed.digests(t, 1))
}

func TestMalformedTraces(t *testing.T) {
	for name, damage := range map[string]func(*script){
		"snapshots out of order": func(s *script) { s.snapshot(0, wait) },
		"snapshot twice":         func(s *script) { s.snapshot(1, wait) },
		"unknown moment":         func(s *script) { s.snapshot(2, 9) },
		"negative lifetime":      func(s *script) { s.Regions[0].First = -1 },
		"wrapping region":        func(s *script) { s.Regions[0].Address = 1<<64 - 1 },
		"huge region":            func(s *script) { s.Regions[0].Size = 1 << 50 },
		"patch outside":          func(s *script) { s.write(0, 60, "too long"); s.snapshot(2, wait) },
		"patch to nothing":       func(s *script) { s.write(99, 0, "x"); s.snapshot(2, wait) },
	} {
		s := converse(1, false)
		damage(s)
		if _, err := new(Method).Digests(&s.Trace, 2); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestArbitraryTracesDoNotPanic(t *testing.T) {
	random := seeded(t)
	number := func() uint64 {
		return [...]uint64{0, 0x8000, 0x9000, 1 << 47, 1<<64 - 64}[random.IntN(5)] + random.Uint64N(64)*random.Uint64N(2)
	}
	m, accepted := new(Method), 0
	for range 2000 {
		s := converse(random.IntN(4), random.IntN(2) == 0)
		for range 3 {
			s.Map = append(s.Map, schemas.Mapping{Start: number(), End: number(), Bias: number()})
			s.Buffers = append(s.Buffers, schemas.Buffer{Address: number(), Size: number(), Message: random.IntN(6) - 1, Sent: random.IntN(2) == 0})
			r := &s.Regions[random.IntN(len(s.Regions))]
			r.Object, r.Address, r.Site = random.Uint64N(3), number(), number()
		}
		delivered := random.IntN(5)
		if digests, err := m.Digests(&s.Trace, delivered); err == nil && len(digests) == delivered {
			accepted++
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d traces got as far as digests", accepted)
	}
}

func TestSmallChangesToSmallServersExceedTheLeastEpsilon(t *testing.T) {
	const rounds, leastEpsilon = 500, 5
	random := seeded(t)
	m := new(Method)
	var flags, logins int
	for range rounds {
		before := make([]byte, 100)
		for range 20 {
			before[40+random.IntN(60)] = byte(random.Uint32())
		}
		moves := func(after []byte) int {
			a, errA := m.hasher.Digest(append([]byte(pad), before...))
			b, errB := m.hasher.Digest(append([]byte(pad), after...))
			if errA != nil || errB != nil {
				t.Fatal(errA, errB)
			}
			if tlsh.Distance(&a, &b) > leastEpsilon {
				return 1
			}
			return 0
		}
		after := bytes.Clone(before)
		after[8] = 1
		flags += moves(after)
		copy(after[16:], "bob")
		logins += moves(after)
	}
	if flags < rounds*2/3 || logins < rounds {
		t.Errorf("of %d, a flag was seen %d times, and a flag with a name %d times", rounds, flags, logins)
	}
}

// BenchmarkDigests is about a large server: 2 MB in 2,000 blocks, mostly zeros, and 20 messages.
func BenchmarkDigests(b *testing.B) {
	const blocks, size, messages = 2000, 1024, 20
	for name, change := range map[string]string{"changing": "changed", "unchanged": ""} {
		random := seeded(b)
		s := script{Trace: schemas.Trace{Map: []schemas.Mapping{{Name: schemas.MapHeap, Start: 0x5600 << 32, End: 0x5601 << 32}}}}
		for i := range uint64(blocks) {
			s.write(s.add(schemas.StorageHeap, 0x5600<<32+i*size, size), 0, words(0x5600<<32+i, random.Uint64(), 1, random.Uint64()))
		}
		for message := range messages + 1 {
			s.write(message, 512, change)
			s.snapshot(message, send)
			s.snapshot(message, wait)
		}
		b.Run(name, func(b *testing.B) {
			m := new(Method)
			b.SetBytes(blocks * size * messages)
			for b.Loop() {
				if _, err := m.Digests(&s.Trace, messages); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
