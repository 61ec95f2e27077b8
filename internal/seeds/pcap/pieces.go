package pcap

import (
	"cmp"
	"slices"
)

// A piece is data at an offset in a larger whole: a fragment, or a segment.
type piece struct {
	offset int64
	data   []byte
}

func (p piece) end() int64 { return p.offset + int64(len(p.data)) }

// join returns the bytes from start up to the first that no piece has. Where
// pieces overlap, the one that is earlier in the list counts.
func join(pieces []piece, start int64) []byte {
	end := start
	for _, p := range slices.SortedFunc(slices.Values(pieces), func(a, b piece) int { return cmp.Compare(a.offset, b.offset) }) {
		if p.offset > end {
			break
		}
		end = max(end, p.end())
	}
	whole := make([]byte, end-start)
	for _, p := range slices.Backward(pieces) {
		if from := max(p.offset, start); from < min(p.end(), end) {
			copy(whole[from-start:], p.data[from-p.offset:])
		}
	}
	return whole
}
