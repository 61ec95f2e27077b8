package tlsh

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func seeded(t testing.TB) *rand.Rand {
	const seed = 1
	t.Logf("seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

func read(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func rows(t *testing.T, name string) [][]string {
	var rows [][]string
	for line := range strings.Lines(string(read(t, name))) {
		rows = append(rows, strings.Fields(line))
	}
	return rows[1:]
}

// The vectors come from Trend Micro's library.
func TestVectors(t *testing.T) {
	digests := map[string]*Digest{}
	h := New()
	for _, row := range rows(t, "digests.tsv") {
		h.Reset()
		h.Add(read(t, row[0]))
		d, err := h.Digest()
		if err != nil || d.String() != row[1] {
			t.Errorf("%s: got %s, %v, want %s", row[0], d, err, row[1])
		}
		if parsed, err := Parse(row[1]); err != nil || parsed != d {
			t.Errorf("%s: parsed as %s, %v", row[1], parsed, err)
		}
		digests[row[0]] = &d
	}
	for _, row := range rows(t, "distances.tsv") {
		if got := Distance(digests[row[0]], digests[row[1]]); strconv.Itoa(got) != row[2] {
			t.Errorf("%v: got %d", row, got)
		}
	}
}

// plain counts byte by byte, as TLSH is defined.
func plain(data []byte) tally {
	t := tally{length: uint64(len(data))}
	for i, a := range data {
		t.recent = t.recent<<8 | uint32(a)
		if i < history {
			continue
		}
		t.checksum = mix(0, a, data[i-1], t.checksum)
		for _, p := range [...]struct{ salt, j, k int }{{2, 1, 2}, {3, 1, 3}, {5, 2, 3}, {7, 2, 4}, {11, 1, 4}, {13, 3, 4}} {
			t.counts[mix(byte(p.salt), a, data[i-p.j], data[i-p.k])]++
		}
	}
	return t
}

// sparse has islands of random bytes between runs of up to gap zeros.
func sparse(random *rand.Rand, size, gap int) []byte {
	data := make([]byte, size)
	for i := random.IntN(gap); i < size; i += random.IntN(gap) {
		for end := min(size, i+1+random.IntN(12)); i < end; i++ {
			data[i] = byte(random.Uint32())
		}
	}
	return data
}

func TestSkippingZerosChangesNothing(t *testing.T) {
	random := seeded(t)
	h := New()
	for round := range 1000 {
		data := sparse(random, random.IntN(3000), 1<<random.IntN(12))
		h.Reset()
		for rest := data; len(rest) > 0; {
			n := min(len(rest), random.IntN(2<<random.IntN(12)))
			h.Add(rest[:n])
			rest = rest[n:]
		}
		if h.tally != plain(data) {
			t.Fatalf("round %d: tallies differ for %x", round, data)
		}
	}
}

func TestUndefined(t *testing.T) {
	for _, data := range [][]byte{nil, read(t, "random-256.bin")[:MinLength-1], make([]byte, 5000), bytes.Repeat([]byte("ab"), 500)} {
		h := New()
		h.Add(data)
		if _, err := h.Digest(); !errors.Is(err, ErrUndefined) {
			t.Errorf("%d bytes: got %v", len(data), err)
		}
	}
	for _, text := range []string{"", "abcd", strings.Repeat("g", 70), strings.Repeat("0", 72)} {
		if _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

func TestMetricBoundsDistance(t *testing.T) {
	random := seeded(t)
	// Few differences, so that a broken inequality is not hidden by the slack of the others.
	near := func() *Digest {
		d := &Digest{body: [4]uint64{random.Uint64N(16)}}
		field := [...]*byte{&d.checksum, &d.length, &d.ratio1, &d.ratio2}[random.IntN(4)]
		*field = byte(random.IntN(ratioRange))
		return d
	}
	broken := 0
	for range 50000 {
		a, b, c := near(), near(), near()
		dab, ab := Compare(a, b)
		dbc, bc := Compare(b, c)
		dac, ac := Compare(a, c)
		if _, ba := Compare(b, a); ab != ba || ab > dab || ac > ab+bc || (ab == 0) != (*a == *b) {
			t.Fatalf("%s, %s and %s: metric %d, %d, %d, distance %d", a, b, c, ab, bc, ac, dab)
		}
		if dac > dab+dbc {
			broken++
		}
	}
	if broken == 0 {
		t.Error("no case in which the distance itself breaks the triangle inequality")
	}
}

func BenchmarkHash(b *testing.B) {
	for _, input := range []struct {
		name string
		gap  int
	}{{"dense", 1}, {"97% zeros", 420}} {
		data := sparse(seeded(b), 76<<10, input.gap)
		b.Run(input.name, func(b *testing.B) {
			h := New()
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				h.Reset()
				h.Add(data)
			}
		})
		b.Run(input.name+" byte by byte", func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				plain(data)
			}
		})
	}
}
