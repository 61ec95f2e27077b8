package tlsh

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
)

const (
	digitsPerWord = 32
	lengthRange   = 256
	ratioRange    = 16
	// headerWeight is the cost of each step in a header field that differs by more than 1.
	headerWeight = 12
	headerSize   = 3
	digestSize   = headerSize + buckets/4
)

// A Digest is a TLSH value. Digests can be compared with ==.
type Digest struct {
	// body has a two-bit digit for each bucket: the quartile of its count.
	body                             [buckets / digitsPerWord]uint64
	checksum, length, ratio1, ratio2 byte
}

func swapNibbles(b byte) byte { return b<<4 | b>>4 }

// String is the digest in 70 hexadecimal digits, without a version prefix.
func (d Digest) String() string {
	raw := []byte{swapNibbles(d.checksum), swapNibbles(d.length), d.ratio1<<4 | d.ratio2}
	for i := len(d.body) - 1; i >= 0; i-- {
		raw = binary.BigEndian.AppendUint64(raw, d.body[i])
	}
	return hex.EncodeToString(raw)
}

// Parse reverses String.
func Parse(text string) (Digest, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != digestSize {
		return Digest{}, fmt.Errorf("%.80q is no TLSH digest, which has %d hexadecimal digits", text, 2*digestSize)
	}
	d := Digest{checksum: swapNibbles(raw[0]), length: swapNibbles(raw[1]), ratio1: raw[2] >> 4, ratio2: raw[2] & 0xf}
	for i := range d.body {
		d.body[len(d.body)-1-i] = binary.BigEndian.Uint64(raw[headerSize+8*i:])
	}
	return d, nil
}

// Distance is TLSH's distance, length included. It breaks the triangle inequality.
func Distance(a, b *Digest) int {
	distance, _ := Compare(a, b)
	return distance
}

// Compare returns Distance, and a true metric that never exceeds it: the sum of
// the plain differences of all fields, without TLSH's penalties for large ones.
func Compare(a, b *Digest) (distance, metric int) {
	const lowBits = 0x5555555555555555
	for i, x := range a.body {
		differ := x ^ b.body[i]
		low, high := differ&lowBits, differ>>1&lowBits
		// Digits that differ in both bits are 1 and 2, or the opposites 0 and 3.
		opposites := bits.OnesCount64(low & high &^ (x ^ x>>1))
		metric += bits.OnesCount64(low) + 2*bits.OnesCount64(high&^low) + 2*opposites
		distance += 3 * opposites
	}
	if a.checksum != b.checksum {
		metric++
	}
	distance += metric

	length := around(a.length, b.length, lengthRange)
	metric += length
	if length > 1 {
		length *= headerWeight
	}
	distance += length
	for _, ratio := range [...]int{around(a.ratio1, b.ratio1, ratioRange), around(a.ratio2, b.ratio2, ratioRange)} {
		metric += ratio
		if ratio > 1 {
			ratio = (ratio - 1) * headerWeight
		}
		distance += ratio
	}
	return distance, metric
}

// around is the shorter way from a to b on a circle of that many steps.
func around(a, b byte, steps int) int {
	direct := int(max(a, b) - min(a, b))
	return min(direct, steps-direct)
}
