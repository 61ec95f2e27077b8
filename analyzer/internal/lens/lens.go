// Package lens digests the places that have been learned to hold state, and nothing else.
package lens

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"statewalk/analyzer/internal/story"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

const (
	// MaxText is how much of a string counts.
	MaxText = 32
	// MaxPlaces bounds a lens.
	MaxPlaces = 128
	// pad precedes the tokens, and alone fills enough buckets for TLSH.
	pad = "Sphinx of black quartz, judge my vow! 9876543210 (ok?)"
	// maxRemembered bounds the digests that are known without hashing.
	maxRemembered = 4096
)

// A Lens is not safe for concurrent use.
type Lens struct {
	Learned *schemas.Learned
	// The words of all places form one row. starts[i] is where those of place i begin.
	initial []uint64
	starts  []int
	cells   map[schemas.Object]map[int32][]int

	hasher     *tlsh.Hasher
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
		return story.CountWord, 1
	}
	return int32(p.Offset / story.WordSize), int((p.Offset%story.WordSize + p.Width + story.WordSize - 1) / story.WordSize)
}

// New refuses places that no analyzer makes.
func New(learned *schemas.Learned) (*Lens, error) {
	if learned == nil || len(learned.Places) > MaxPlaces {
		return nil, fmt.Errorf("it needs a list of up to %d places", MaxPlaces)
	}
	l := &Lens{Learned: learned, cells: map[schemas.Object]map[int32][]int{}, hasher: tlsh.New(), remembered: map[string]*tlsh.Digest{}}
	for i := range learned.Places {
		p := &learned.Places[i]
		first, count := Words(p)
		known := slices.Contains([]schemas.View{schemas.ViewByte, schemas.ViewPointer, schemas.ViewText, schemas.ViewSet, schemas.ViewCount}, p.View)
		if !known || p.Guard < 0 || p.Guard > len(learned.Places) || p.Offset > schemas.MaxSnapshotSize || p.Width < 1 || p.Width > MaxText || len(p.Initial) != count || count > 1 && p.View != schemas.ViewText {
			return nil, fmt.Errorf("its place %d is malformed", i+1)
		}
		if l.cells[p.Object] == nil {
			l.cells[p.Object] = map[int32][]int{}
		}
		l.starts = append(l.starts, len(l.initial))
		for w, value := range p.Initial {
			l.cells[p.Object][first+int32(w)] = append(l.cells[p.Object][first+int32(w)], len(l.initial))
			l.initial = append(l.initial, value)
		}
	}
	return l, nil
}

// Read returns a Reading for each step, or nil for one that has no snapshot.
func (l *Lens) Read(s *story.Story) []*Reading {
	cells := make([]map[int32][]int, len(s.Objects))
	for i, object := range s.Objects {
		cells[i] = l.cells[object]
	}
	readings, row := make([]*Reading, len(s.Steps)), slices.Clone(l.initial)
	var last *Reading
	for i, step := range s.Steps {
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
			last.Digest = l.digest(last)
		}
		readings[i] = last
	}
	return readings
}

// Place returns the words of a place in a reading, or its initial ones while it does not count.
func (l *Lens) Place(r *Reading, place int) []uint64 {
	p := &l.Learned.Places[place]
	if p.Guard > 0 {
		if guard := &l.Learned.Places[p.Guard-1]; Value(guard, l.words(r, p.Guard-1)) == Value(guard, guard.Initial) {
			return p.Initial
		}
	}
	return l.words(r, place)
}

func (l *Lens) words(r *Reading, place int) []uint64 {
	return r.row[l.starts[place]:][:len(l.Learned.Places[place].Initial)]
}

// digest expands each (place, value) to a token of 32 bytes, so that one changed bit moves the digest far.
func (l *Lens) digest(r *Reading) *tlsh.Digest {
	const pairSize = 16
	var pairs []byte
	for i := range l.Learned.Places {
		if p := &l.Learned.Places[i]; !p.Witness {
			pairs = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(pairs, uint64(i)), Value(p, l.Place(r, i)))
		}
	}
	if known := l.remembered[string(pairs)]; known != nil {
		return known
	}
	l.hasher.Reset()
	l.hasher.Add([]byte(pad))
	for pair := range slices.Chunk(pairs, pairSize) {
		token := sha256.Sum256(pair)
		l.hasher.Add(token[:])
	}
	digest, _ := l.hasher.Digest() // The pad sees to it that there is one.
	if len(l.remembered) >= maxRemembered {
		clear(l.remembered)
	}
	l.remembered[string(pairs)] = &digest
	return &digest
}
