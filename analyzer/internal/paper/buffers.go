package paper

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"statewalk/schemas"
)

// A mask is a part of an object that was used for I/O. It holds from that message on, so that later messages cannot
// change an earlier state, and it moves with the object's contents through realloc.
type mask struct {
	// start and end are offsets, and may lie beyond the object's end.
	start, end uint64
	message    int
	sent       bool
}

func attachMasks(t *schemas.Trace, objects []*object) {
	type part struct {
		*schemas.Region
		owner *object
	}
	var parts []part
	var largest uint64
	for _, o := range objects {
		for _, r := range o.regions {
			parts = append(parts, part{&t.Regions[r], o})
			largest = max(largest, t.Regions[r].Size)
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.Address, b.Address) })
	for _, b := range t.Buffers {
		end := b.Address + min(max(b.Size, 1), math.MaxUint64-b.Address)
		from := sort.Search(len(parts), func(i int) bool { return parts[i].Address >= b.Address-min(largest, b.Address) })
		for _, p := range parts[from:] {
			if p.Address >= end {
				break
			}
			if p.Address+p.Size <= b.Address || !couldUse(t, p.Region, b) {
				continue
			}
			m := mask{max(b.Address, p.Address) - p.Address, end - p.Address, b.Message, b.Sent}
			if b.Size == 0 {
				m.end = math.MaxUint64
			}
			p.owner.masks = append(p.owner.masks, m)
		}
	}
}

// couldUse reports whether the buffer may be part of r, whose addresses it shares. It is not if r was gone by then, or
// if r took the place of another region that held it: a session may lie where the greeting was formatted.
func couldUse(t *schemas.Trace, r *schemas.Region, b schemas.Buffer) bool {
	witness := sort.Search(len(t.Snapshots), func(i int) bool { return t.Snapshots[i].Message >= b.Message })
	if r.End < witness {
		return false
	}
	// A message's first snapshot shows what is sent, and the one before where it is received.
	if !b.Sent {
		witness--
	}
	if r.First <= witness {
		return true
	}
	for i := range t.Regions {
		other := &t.Regions[i]
		offset := b.Address - other.Address
		if isIn(other, witness) && other.Object != r.Object && offset < other.Size && b.Size <= other.Size-offset {
			return false
		}
	}
	return true
}

// applyMasks zeroes the buffers in an object as of a message. Cutting them out
// would move the rest, and make the digest depend on the lengths of messages.
func applyMasks(data []byte, masks []mask, message int) {
	size := uint64(len(data))
	// Tails are found first, while the text that they follow is still there.
	var blanks [][]byte
	for _, m := range masks {
		if m.message > message || m.start >= size {
			continue
		}
		buffer := data[m.start:]
		length := int(min(m.end, size) - m.start)
		if m.sent {
			length = withStaleText(buffer, length)
		}
		blanks = append(blanks, buffer[:length])
	}
	for _, blank := range blanks {
		clear(blank)
	}
}

// withStaleText extends the length of text sent from buffer over what remains of longer strings that were there before:
// runs of text, each after at most one NUL. A run that starts at a round offset is more likely the next field.
func withStaleText(buffer []byte, length int) int {
	// A single letter may well be a number.
	const shortestRun = 2
	if !isText(buffer[length-1]) {
		return length
	}
	for {
		start := length
		if start < len(buffer) && buffer[start] == 0 && !isRound(start) {
			start++
		}
		end := start
		for end < len(buffer) && isText(buffer[end]) {
			end++
		}
		if end-start < shortestRun || isRound(start) {
			return length
		}
		length = end
	}
}

// isRound reports whether programmers tend to give a buffer this size.
func isRound(size int) bool { return size%16 == 0 || size%50 == 0 }

func isText(b byte) bool { return b >= ' ' && b <= '~' || b == '\r' || b == '\n' || b == '\t' }
