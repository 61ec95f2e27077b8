// Package tlsh computes Trend Micro's locality-sensitive hash (Oliver, Cheng
// and Chen, 2013) in its usual form: 128 buckets and a one-byte checksum.
//
// Its digests and distances are those of Trend Micro's library and of github.com/glaslos/tlsh. It
// exists because snapshots are mostly zeros and mostly like the one before: a Hasher skips runs of
// zeros, and an Incremental counts again only what has changed. BenchmarkSnapshots compares that
// with hashing byte by byte, which takes over 20 times as long.
package tlsh

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

const (
	// MinLength is the fewest bytes that have a digest.
	MinLength = 50
	buckets   = 128
	// history is how many earlier bytes are hashed together with each byte.
	history = 4
	// zeroRun is the shortest run of zeros that is looked for and skipped.
	zeroRun = 16
)

// ErrUndefined means that the data is too short or too uniform for TLSH.
var ErrUndefined = errors.New("TLSH needs at least 50 bytes, varied enough to fill more than half of its buckets")

// A Hasher digests the bytes added to it. Runs of zeros cost almost nothing. Its zero value has no data.
type Hasher struct {
	// counts has a place for every hash value, of which the digest uses the first half.
	counts [256]uint64
	length uint64
	// recent holds the last bytes, the newest lowest.
	recent   uint32
	checksum byte
}

// Add appends to the data.
func (h *Hasher) Add(data []byte) {
	for ; h.length < history && len(data) > 0; data = data[1:] {
		h.recent = h.recent<<8 | uint32(data[0])
		h.length++
	}
	for len(data) > 0 {
		// Stopping a few zeros into the run leaves nothing but zeros in recent.
		dense := min(untilZeroRun(data)+history, len(data))
		h.addDense(data[:dense])
		zeros := leadingZeros(data[dense:])
		h.addZeros(uint64(zeros))
		data = data[dense+zeros:]
	}
}

func (h *Hasher) addDense(data []byte) {
	b, c, d, e := byte(h.recent), byte(h.recent>>8), byte(h.recent>>16), byte(h.recent>>24)
	checksum, counts := h.checksum, &h.counts
	for _, a := range data {
		checksum = mix(0, a, b, checksum)
		counts[mix(2, a, b, c)]++
		counts[mix(3, a, b, d)]++
		counts[mix(5, a, c, d)]++
		counts[mix(7, a, c, e)]++
		counts[mix(11, a, b, e)]++
		counts[mix(13, a, d, e)]++
		b, c, d, e = a, b, c, d
	}
	h.checksum = checksum
	h.recent = uint32(b) | uint32(c)<<8 | uint32(d)<<16 | uint32(e)<<24
	h.length += uint64(len(data))
}

// addZeros requires that the recent bytes be zeros too.
func (h *Hasher) addZeros(n uint64) {
	for _, salt := range [...]byte{2, 3, 5, 7, 11, 13} {
		h.counts[mix(salt, 0, 0, 0)] += n
	}
	h.checksum = afterZeros(h.checksum, n)
	h.length += n
}

func isZeroRun(data []byte) bool {
	return binary.LittleEndian.Uint64(data)|binary.LittleEndian.Uint64(data[8:]) == 0
}

// untilZeroRun is the offset of a run of zeros, or len(data).
func untilZeroRun(data []byte) int {
	for i := 0; i+zeroRun <= len(data); i += zeroRun / 2 {
		if isZeroRun(data[i : i+zeroRun]) {
			return i
		}
	}
	return len(data)
}

func leadingZeros(data []byte) int {
	rest := data
	for len(rest) >= zeroRun && isZeroRun(rest[:zeroRun]) {
		rest = rest[zeroRun:]
	}
	for len(rest) > 0 && rest[0] == 0 {
		rest = rest[1:]
	}
	return len(data) - len(rest)
}

// Digest is that of the data so far. More data never makes a defined digest undefined.
func (h *Hasher) Digest() (Digest, error) {
	sorted := [buckets]uint64(h.counts[:buckets])
	slices.Sort(sorted[:])
	q1, q2, q3 := sorted[buckets/4-1], sorted[buckets/2-1], sorted[3*buckets/4-1]
	if h.length < MinLength || q2 == 0 {
		return Digest{}, ErrUndefined
	}
	ratio := func(q uint64) byte { return byte(uint(float32(q*100)/float32(q3)) % ratioRange) }
	d := Digest{checksum: h.checksum, length: lengthClass(h.length), ratio1: ratio(q1), ratio2: ratio(q2)}
	for i, count := range h.counts[:buckets] {
		var digit uint64
		for _, q := range [...]uint64{q1, q2, q3} {
			if count > q {
				digit++
			}
		}
		d.body[i/digitsPerWord] |= digit << (i % digitsPerWord * 2)
	}
	return d, nil
}

// lengthClass is a logarithm whose base falls from 1.5 through 1.3 to 1.1.
func lengthClass(length uint64) byte {
	log := math.Log(float64(length))
	switch {
	case length <= 656:
		return byte(log / 0.4054651)
	case length <= 3199:
		return byte(log/0.26236426 - 8.72777)
	default:
		return byte(uint(log/0.095310180 - 62.5472))
	}
}
