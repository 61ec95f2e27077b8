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
	"time"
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
	h := new(Hasher)
	for _, row := range rows(t, "digests.tsv") {
		*h = Hasher{}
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
func plain(data []byte) Hasher {
	t := Hasher{length: uint64(len(data))}
	for i, a := range data {
		t.recent = t.recent<<8 | uint32(a)
		if i < history {
			continue
		}
		t.checksum = mix(0, a, data[i-1], t.checksum)
		b, c, d, e := data[i-1], data[i-2], data[i-3], data[i-4]
		t.counts[mix(2, a, b, c)]++
		t.counts[mix(3, a, b, d)]++
		t.counts[mix(5, a, c, d)]++
		t.counts[mix(7, a, c, e)]++
		t.counts[mix(11, a, b, e)]++
		t.counts[mix(13, a, d, e)]++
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
	h := new(Hasher)
	for round := range 1000 {
		data := sparse(random, random.IntN(3000), 1<<random.IntN(12))
		*h = Hasher{}
		for rest := data; len(rest) > 0; {
			n := min(len(rest), random.IntN(2<<random.IntN(12)))
			h.Add(rest[:n])
			rest = rest[n:]
		}
		if *h != plain(data) {
			t.Fatalf("round %d: states differ for %x", round, data)
		}
	}
}

func TestIncrementalAgreesWithPlain(t *testing.T) {
	random := seeded(t)
	c := new(Incremental)
	for round := range 60 {
		data := sparse(random, 1+random.IntN(3*blockSize), 1<<random.IntN(10))
		for change := range 40 {
			// Most changes are at the edges of blocks and of the data.
			at := [...]int{random.IntN(len(data)), random.IntN(3)*blockSize - 6 + random.IntN(12), len(data) - random.IntN(6)}[random.IntN(3)]
			changed := data[min(max(at, 0), len(data)):]
			changed = changed[:min(len(changed), 1+random.IntN(1<<random.IntN(12)))]
			copy(changed, sparse(random, len(changed), 1<<random.IntN(8)))
			want := plain(data)
			wantDigest, wantErr := want.Digest()
			if got, err := c.Digest(data); got != wantDigest || !errors.Is(err, wantErr) || c.hasher.counts != want.counts {
				t.Fatalf("round %d, change %d: got %s, %v; want %s, %v", round, change, got, err, wantDigest, wantErr)
			}
		}
	}
}

func TestUndefined(t *testing.T) {
	for _, data := range [][]byte{nil, read(t, "random-256.bin")[:MinLength-1], make([]byte, 5000), bytes.Repeat([]byte("ab"), 500)} {
		h := new(Hasher)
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

// BenchmarkSnapshots hashes 76 KB that are 97% zeros, after changing 8 bytes in random places.
func BenchmarkSnapshots(b *testing.B) {
	const rounds, changes = 100, 8
	random := seeded(b)
	data, c := sparse(random, 76_000, 420), new(Incremental)
	var filled []int
	for i, value := range data {
		if value != 0 {
			filled = append(filled, i)
		}
	}
	var fast, slow time.Duration
	for b.Loop() {
		for range rounds {
			for range changes {
				data[filled[random.IntN(len(filled))]] = byte(1 + random.IntN(255))
			}
			start := time.Now()
			got, _ := c.Digest(data)
			middle := time.Now()
			counted := plain(data)
			want, err := counted.Digest()
			fast, slow = fast+middle.Sub(start), slow+time.Since(middle)
			if got != want || err != nil {
				b.Fatalf("got %s, want %s, %v", got, want, err)
			}
		}
	}
	b.ReportMetric(float64(fast.Microseconds())/float64(b.N*rounds), "µs/snapshot")
	b.ReportMetric(float64(slow.Microseconds())/float64(b.N*rounds), "plain-µs/snapshot")
	b.ReportMetric(float64(slow)/float64(fast), "times-faster")
}
