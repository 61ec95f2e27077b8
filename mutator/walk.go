package mutator

import (
	"bytes"
	"slices"

	"statewalk/schemas"
)

// spliceDonors is how many donors the walk splices with. It is fixed, so that
// the slices of one walk agree on its steps whatever donors each was given.
const spliceDonors = 4

// A pass tries every variant of one operator at each offset of the target message in turn.
type pass struct {
	name              string
	offsets, variants int
	// apply returns the changed message, or nil to decline.
	apply func(offset, variant int) []byte
}

func (p pass) steps() int { return p.offsets * p.variants }

// walkPasses starts with the dictionary: a long walk may never be finished, and
// a token is far likelier than a flipped bit to be something the server knows.
func (m *Mutator) walkPasses() []pass {
	message := m.job.Parent[m.job.Position]
	passes := []pass{
		{"walk-overwrite-token", len(message), len(m.tokens), func(offset, variant int) []byte {
			token := m.tokens[variant]
			if offset+len(token) > len(message) {
				return nil
			}
			return replaced(message, offset, offset+len(token), token)
		}},
		{"walk-insert-token", len(message) + 1, len(m.tokens), func(offset, variant int) []byte {
			return replaced(message, offset, offset, m.tokens[variant])
		}},
	}
	edits := wordEdits()
	for i, edit := range edits {
		passes = append(passes, pass{edit.name, len(message), edit.variants, func(offset, variant int) []byte {
			return applyOnce(edits[:i+1], message, offset, variant)
		}})
	}
	return append(passes, pass{"walk-splice", len(message), spliceDonors, func(offset, variant int) []byte {
		if variant >= len(m.job.Donors) || len(m.job.Donors[variant]) == 0 {
			return nil
		}
		donor := m.job.Donors[variant]
		return spliced(message, offset, donor[min(m.job.Position, len(donor)-1)])
	}})
}

func (m *Mutator) walk(step int) (schemas.Input, []string) {
	for _, p := range m.passes {
		if step >= p.steps() {
			step -= p.steps()
			continue
		}
		message := p.apply(step/p.variants, step%p.variants)
		if message == nil {
			break
		}
		in := slices.Clone(m.job.Parent)
		in[m.job.Position] = message
		return in, []string{p.name}
	}
	return nil, nil
}

// replaced returns a copy of message with block in place of message[from:to].
func replaced(message []byte, from, to int, block []byte) []byte {
	return slices.Concat(message[:from], block, message[to:])
}

// spliced goes over from message to other at offset. It returns nil if other
// ends before that, or if going over one byte earlier gives the same.
func spliced(message []byte, offset int, other []byte) []byte {
	if offset >= len(other) || offset > 0 && message[offset-1] == other[offset-1] {
		return nil
	}
	return slices.Concat(message[:offset], other[offset:])
}

// maxWord is the most bytes that a wordEdit changes.
const maxWord = 4

// A wordEdit changes a few neighbouring bytes in place.
type wordEdit struct {
	name string
	// width is the most bytes that a variant changes.
	width, variants int
	// apply changes the start of rest, or reports that rest is too short.
	apply func(rest []byte, variant int) bool
}

func wordEdits() []wordEdit {
	return []wordEdit{
		flipBits("walk-flip-1-bit", 1), flipBits("walk-flip-2-bits", 2), flipBits("walk-flip-4-bits", 4),
		flipBytes("walk-flip-1-byte", 1), flipBytes("walk-flip-2-bytes", 2), flipBytes("walk-flip-4-bytes", 4),
		arithmetic("walk-arithmetic-8", 1), arithmetic("walk-arithmetic-16", 2), arithmetic("walk-arithmetic-32", 4),
		setValues("walk-interesting-8", 1), setValues("walk-interesting-16", 2), setValues("walk-interesting-32", 4),
	}
}

func flipBits(name string, count int) wordEdit {
	return wordEdit{name, min(count, 2), 8, func(rest []byte, first int) bool {
		if first+count > 8*len(rest) {
			return false
		}
		for bit := first; bit < first+count; bit++ {
			rest[bit/8] ^= 0x80 >> (bit % 8)
		}
		return true
	}}
}

func flipBytes(name string, width int) wordEdit {
	return wordEdit{name, width, 1, func(rest []byte, _ int) bool {
		if len(rest) < width {
			return false
		}
		store(rest[:width], false, ^load(rest[:width], false))
		return true
	}}
}

// arithmetic tries +1, -1, +2, -2 and so on.
func arithmetic(name string, width int) wordEdit {
	return inBothOrders(name, width, 2*maxDelta, func(word []byte, bigEndian bool, variant int) {
		delta := 1 + variant/2
		if variant%2 == 1 {
			delta = -delta
		}
		add(word, bigEndian, delta)
	})
}

func setValues(name string, width int) wordEdit {
	values := interesting(width)
	return inBothOrders(name, width, len(values), func(word []byte, bigEndian bool, variant int) {
		store(word, bigEndian, uint32(values[variant]))
	})
}

// inBothOrders tries an integer's variants little-endian and then, if that differs, big-endian.
func inBothOrders(name string, width, variants int, change func(word []byte, bigEndian bool, variant int)) wordEdit {
	return wordEdit{name, width, variants * min(width, 2), func(rest []byte, variant int) bool {
		if len(rest) < width {
			return false
		}
		change(rest[:width], variant >= variants, variant%variants)
		return true
	}}
}

// applyOnce applies the last of edits to a copy of message. It returns nil if
// that changes nothing, or if an earlier step of any of the edits gives the same.
// Trying the few steps that reach the changed bytes is exact, and costs microseconds.
func applyOnce(edits []wordEdit, message []byte, offset, variant int) []byte {
	// No edit that reaches a changed byte goes beyond this window.
	start := max(0, offset-maxWord+1)
	before := message[start:min(len(message), offset+2*maxWord-1)]
	offset -= start
	after := bytes.Clone(before)
	if !edits[len(edits)-1].apply(after[offset:], variant) || bytes.Equal(before, after) {
		return nil
	}
	first, last := changedSpan(before, after)
	other := bytes.Clone(before)
	for i, edit := range edits {
		for at := max(0, last-edit.width+1); at <= first; at++ {
			for v := range edit.variants {
				if !edit.apply(other[at:], v) {
					continue
				}
				if bytes.Equal(other, after) && (i < len(edits)-1 || at < offset || at == offset && v < variant) {
					return nil
				}
				copy(other, before)
			}
		}
	}
	return replaced(message, start, start+len(after), after)
}

// changedSpan returns the first and last index at which a and b, of one length, differ.
func changedSpan(a, b []byte) (first, last int) {
	for a[first] == b[first] {
		first++
	}
	for last = len(a) - 1; a[last] == b[last]; {
		last--
	}
	return first, last
}
