// Package places reads, from the memory diff of an execution, the places that have been learned to
// hold state, and digests their values and nothing else.
package places

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"statewalk/analyzer/internal/memdiff"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

const (
	// MaxText is how much of a string counts.
	MaxText = 32
	// MaxPlaces bounds the places of one inference, witnesses included.
	MaxPlaces = 128
	// pad precedes the tokens, and alone fills enough buckets for TLSH.
	pad = "Sphinx of black quartz, judge my vow! 9876543210 (ok?)"
	// maxRemembered bounds the digests that are known without hashing.
	maxRemembered = 4096
)

// A Reader reads one list of places. It is not safe for concurrent use.
type Reader struct {
	Learned *schemas.Learned
	// The words of all places form one row. starts[i] is where those of place i begin.
	initial []uint64
	starts  []int
	// cells says, for each word of an object, where in the row it goes.
	cells map[schemas.Object]map[int32][]int

	remembered map[string]*tlsh.Digest
}

// A Reading is the places after one message.
type Reading struct {
	Digest *tlsh.Digest
	row    []uint64
}

// Words returns the first word of a place, and how many it spans.
func Words(p *schemas.Place) (first int32, count int) {
	if p.View == schemas.ViewCount {
		return memdiff.CountWord, 1
	}
	return int32(p.Offset / memdiff.WordSize), int((p.Offset%memdiff.WordSize + p.Width + memdiff.WordSize - 1) / memdiff.WordSize)
}

// NewReader refuses places that no analyzer makes.
func NewReader(learned *schemas.Learned) (*Reader, error) {
	if learned == nil || len(learned.Places) > MaxPlaces {
		return nil, fmt.Errorf("it needs a list of up to %d places", MaxPlaces)
	}
	r := &Reader{Learned: learned, cells: map[schemas.Object]map[int32][]int{}, remembered: map[string]*tlsh.Digest{}}
	for i := range learned.Places {
		p := &learned.Places[i]
		first, count := Words(p)
		known := slices.Contains([]schemas.View{schemas.ViewByte, schemas.ViewPointer, schemas.ViewText, schemas.ViewSet, schemas.ViewCount}, p.View)
		inRange := p.Guard >= 0 && p.Guard <= len(learned.Places) && p.Offset <= schemas.MaxSnapshotSize && p.Width >= 1 && p.Width <= MaxText
		if !known || !inRange || len(p.Initial) != count || count > 1 && p.View != schemas.ViewText {
			return nil, fmt.Errorf("its place %d is malformed", i+1)
		}
		if r.cells[p.Object] == nil {
			r.cells[p.Object] = map[int32][]int{}
		}
		r.starts = append(r.starts, len(r.initial))
		for w, value := range p.Initial {
			r.cells[p.Object][first+int32(w)] = append(r.cells[p.Object][first+int32(w)], len(r.initial))
			r.initial = append(r.initial, value)
		}
	}
	return r, nil
}

// Read returns a Reading for each step, or nil for one that has no snapshot.
func (r *Reader) Read(diff *memdiff.Diff) []*Reading {
	cells := make([]map[int32][]int, len(diff.Objects))
	for i, object := range diff.Objects {
		cells[i] = r.cells[object]
	}
	readings, row := make([]*Reading, len(diff.Steps)), slices.Clone(r.initial)
	var last *Reading
	for i, step := range diff.Steps {
		for _, c := range step.Changes {
			for _, cell := range cells[c.Object][c.Word] {
				row[cell], last = c.New, nil
			}
		}
		if step.Moment == 0 {
			continue
		}
		if last == nil {
			last = &Reading{row: slices.Clone(row)}
			last.Digest = r.digest(last)
		}
		readings[i] = last
	}
	return readings
}

// Place returns the words of a place in a reading. While its guard has its initial value the place
// does not count, and has its own initial words.
func (r *Reader) Place(reading *Reading, place int) []uint64 {
	p := &r.Learned.Places[place]
	if p.Guard > 0 {
		if guard := &r.Learned.Places[p.Guard-1]; Value(guard, r.words(reading, p.Guard-1)) == Value(guard, guard.Initial) {
			return p.Initial
		}
	}
	return r.words(reading, place)
}

func (r *Reader) words(reading *Reading, place int) []uint64 {
	return reading.row[r.starts[place]:][:len(r.Learned.Places[place].Initial)]
}

// digest expands each (place, value) to a token of 32 bytes, so that one changed bit moves the digest far.
func (r *Reader) digest(reading *Reading) *tlsh.Digest {
	const pairSize = 16
	var pairs []byte
	for i := range r.Learned.Places {
		if p := &r.Learned.Places[i]; !p.Witness {
			pairs = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(pairs, uint64(i)), Value(p, r.Place(reading, i)))
		}
	}
	if known := r.remembered[string(pairs)]; known != nil {
		return known
	}
	var hasher tlsh.Hasher
	hasher.Add([]byte(pad))
	for pair := range slices.Chunk(pairs, pairSize) {
		token := sha256.Sum256(pair)
		hasher.Add(token[:])
	}
	digest, _ := hasher.Digest() // The pad sees to it that there is one.
	if len(r.remembered) >= maxRemembered {
		clear(r.remembered)
	}
	r.remembered[string(pairs)] = &digest
	return &digest
}
