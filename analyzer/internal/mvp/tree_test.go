package mvp

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// A family yields digests that each differ a little from an earlier one, as a server's do.
type family struct {
	testing.TB
	*rand.Rand
	members [][]byte
}

func newFamily(t testing.TB, seed uint64) *family {
	t.Logf("seed %d", seed)
	return &family{t, rand.New(rand.NewPCG(seed, 0)), [][]byte{make([]byte, 35)}}
}

// next changes up to that many two-bit digits, in header and body alike.
func (f *family) next(changes int) tlsh.Digest {
	raw := slices.Clone(f.members[f.IntN(len(f.members))])
	for range f.IntN(changes + 1) {
		raw[f.IntN(len(raw))] ^= byte(1+f.IntN(3)) << (2 * f.IntN(4))
	}
	f.members = append(f.members, raw)
	d, err := tlsh.Parse(hex.EncodeToString(raw))
	if err != nil {
		f.Fatal(err)
	}
	return d
}

// scan is the specification of Nearest.
func scan(digests map[schemas.StateID]*tlsh.Digest, d *tlsh.Digest, radius int) (best schemas.StateID, found bool) {
	for state, other := range digests {
		if distance := tlsh.Distance(d, other); distance < radius || distance == radius && (!found || state < best) {
			best, radius, found = state, distance, true
		}
	}
	return best, found
}

func TestNearestEqualsLinearScan(t *testing.T) {
	for seed, changes := range []int{0, 1, 2, 5, 20, 100} {
		f := newFamily(t, uint64(seed))
		var tree Tree
		digests := map[schemas.StateID]*tlsh.Digest{}
		for _, id := range f.Perm(700) {
			d := f.next(changes)
			for _, radius := range []int{0, 5, f.IntN(100), math.MaxInt} {
				want, wantFound := scan(digests, &d, radius)
				if got, found := tree.Nearest(&d, radius, math.MaxUint32); got != want || found != wantFound {
					t.Fatalf("%d states, radius %d: got %d, %v, want %d, %v", tree.Len(), radius, got, found, want, wantFound)
				}
			}
			tree.Insert(d, schemas.StateID(id))
			digests[schemas.StateID(id)] = &d
		}
	}
}

func filled(t testing.TB, states int) (tree *Tree, queries []tlsh.Digest) {
	f := newFamily(t, 1)
	tree = &Tree{}
	for id := range states {
		tree.Insert(f.next(20), schemas.StateID(id))
	}
	for range 256 {
		queries = append(queries, f.next(3))
	}
	return tree, queries
}

func TestSearchPrunes(t *testing.T) {
	tree, queries := filled(t, 4096)
	compared := 0
	for i := range queries {
		compared += tree.search(&queries[i], 5, math.MaxUint32).compared
	}
	if mean := compared / len(queries); mean > tree.Len()/20 {
		t.Errorf("a search compares %d of %d digests", mean, tree.Len())
	}
}

func BenchmarkNearest(b *testing.B) {
	for _, states := range []int{64, 4096} {
		tree, queries := filled(b, states)
		for _, radius := range []int{5, 100} {
			b.Run(fmt.Sprintf("%d states, radius %d", states, radius), func(b *testing.B) {
				compared := 0
				for i := 0; b.Loop(); i++ {
					compared += tree.search(&queries[i%len(queries)], radius, math.MaxUint32).compared
				}
				b.ReportMetric(float64(compared)/float64(b.N), "comparisons/op")
			})
		}
	}
}
