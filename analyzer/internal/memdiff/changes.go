package memdiff

import (
	"encoding/binary"
	"math/bits"

	"statewalk/analyzer/internal/dump"
	"statewalk/schemas"
)

const (
	// shortestText is how many printable bytes in a row make a string.
	shortestText = 3
	// A word is overwritten as a whole if bulkBytes of it change.
	bulkBytes = 7
)

// report adds the changes among some words of a slot to the step.
func (d *differ) report(s *slot, words stretch) {
	var now []byte
	var buffers []stretch
	if s.region != vacant {
		now, buffers = d.regions[s.region].contents, d.buffersIn(&d.Regions[s.region])
	}
	if len(s.shown) < len(now) {
		s.shown = append(s.shown, make([]byte, len(now)-len(s.shown))...)
	}
	afterBulk := -1
	for word := words.start; word < words.end; word++ {
		at := word * WordSize
		before, after := binary.LittleEndian.Uint64(s.shown[at:]), uint64(0)
		if at < len(now) {
			after = binary.LittleEndian.Uint64(now[at:])
		}
		if before == after {
			continue
		}
		binary.LittleEndian.PutUint64(s.shown[at:], after)
		c := Change{Word: int32(word), Old: d.space.Portable(before), New: d.space.Portable(after)}
		if c.Old == c.New {
			continue
		}
		if c.New != 0 && !dump.IsPointer(c.New) {
			whole := bits.OnesCount8(NonZero(c.Old^c.New)) >= bulkBytes && bits.OnesCount8(NonZero(c.New)&NonZero(^c.New)) >= bulkBytes
			c.Text, c.Bulk = textAt(now, at), whole || word == afterBulk
			if whole {
				afterBulk = word + 1
			}
		}
		for _, b := range buffers {
			for i := max(b.start, at); i < min(b.end, at+WordSize); i++ {
				c.IO |= 1 << (i - at)
			}
		}
		c.Object = d.idOf(s)
		d.step.Changes = append(d.step.Changes, c)
	}
}

// buffersIn returns the bytes of a region's contents that were used for I/O while it lived.
func (d *differ) buffersIn(r *schemas.Region) (found []stretch) {
	skew := r.Address % WordSize
	for _, b := range d.Buffers {
		offset := b.Address - r.Address
		if offset >= r.Size {
			continue
		}
		// Something else may have had these addresses before or after.
		if r.Storage != schemas.StorageGlobal && (b.Message < d.Snapshots[r.First].Message ||
			b.Sent && b.Message == d.Snapshots[r.First].Message || r.End < len(d.Snapshots) && b.Message >= d.Snapshots[r.End].Message) {
			continue
		}
		size := r.Size - offset
		if b.Size > 0 {
			size = min(size, b.Size)
		}
		found = append(found, stretch{int(skew + offset), int(skew + offset + size)})
	}
	return found
}

// NonZero has a bit for each byte of a word that is not zero.
func NonZero(word uint64) (mask uint8) {
	for i := 0; word != 0; i, word = i+1, word>>8 {
		if byte(word) != 0 {
			mask |= 1 << i
		}
	}
	return mask
}

// IsPrintable is true of ASCII's letters, digits, signs and space.
func IsPrintable(b byte) bool { return b >= ' ' && b <= '~' }

// textAt has a bit for each byte of a word that belongs to a string. Line ends do only behind one, since they are also small numbers.
func textAt(data []byte, at int) (mask uint8) {
	run := 0
	for i := max(at-shortestText-1, 0); i < min(at+WordSize+shortestText-1, len(data)); i++ {
		if b := data[i]; !IsPrintable(b) && (run == 0 || b != '\r' && b != '\n' && b != '\t') {
			run = 0
			continue
		}
		run++
		if run >= shortestText {
			for j := max(i-shortestText+1, at); j <= min(i, at+WordSize-1); j++ {
				mask |= 1 << (j - at)
			}
		}
	}
	return mask
}
