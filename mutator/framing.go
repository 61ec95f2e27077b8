package mutator

import (
	"bytes"
	"slices"

	"statewalk/schemas"
)

const (
	longestDelimiter = 4
	// A length field is looked for in the first headerSize bytes, and counts all of a message but up to that many.
	headerSize = 48
	// maxStudied bounds the distinct messages of a job from which its framing is inferred.
	maxStudied = 48
)

// A framing is what a job's messages have in common that a server is likely to check first.
type framing struct {
	// delimiter ends most of them.
	delimiter []byte
	lengths   []lengthField
}

// A lengthField holds the size of its message, less excess.
type lengthField struct {
	offset, width int
	bigEndian     bool
	excess        int
}

func inferFraming(inputs []schemas.Input) framing {
	var messages [][]byte
	for _, input := range slices.Backward(inputs) {
		for _, message := range input {
			if len(messages) < maxStudied && !slices.ContainsFunc(messages, func(m []byte) bool { return bytes.Equal(m, message) }) {
				messages = append(messages, message)
			}
		}
	}
	return framing{commonEnding(messages), lengthFields(messages)}
}

// commonEnding returns the longest that two thirds of the messages have, and two at least.
func commonEnding(messages [][]byte) (ending []byte) {
	for size := 1; size <= longestDelimiter; size++ {
		counts := map[string]int{}
		for _, message := range messages {
			if len(message) <= size {
				continue
			}
			last := message[len(message)-size:]
			counts[string(last)]++
			if counts[string(last)] >= max(2, (2*len(messages)+2)/3) {
				ending = last
			}
		}
	}
	return ending
}

// lengthFields returns those that are right for messages of several sizes. Of two that overlap, it takes the wider.
func lengthFields(messages [][]byte) (fields []lengthField) {
	for _, width := range []int{4, 2, 1} {
		for offset := range headerSize {
			for _, bigEndian := range []bool{true, false} {
				field, found := lengthAt(messages, lengthField{offset: offset, width: width, bigEndian: bigEndian})
				if found && !slices.ContainsFunc(fields, field.overlaps) {
					fields = append(fields, field)
				}
			}
		}
	}
	return fields
}

// lengthAt reports whether a field follows the size of its message, with one excess, in messages of
// two different sizes, or of three if it is a single byte. It returns the field with that excess.
func lengthAt(messages [][]byte, field lengthField) (lengthField, bool) {
	// One byte is often right by chance.
	needed := 2 + 1/field.width
	var sizes [headerSize + 1][3]int
	for _, message := range messages {
		value, inside := field.read(message)
		field.excess = len(message) - value
		if !inside || value == 0 || field.excess < 0 || field.excess > headerSize {
			continue
		}
		if seen := sizes[field.excess][:]; !slices.Contains(seen, len(message)) {
			free := slices.Index(seen, 0)
			seen[free] = len(message)
			if free+1 == needed {
				return field, true
			}
		}
	}
	return field, false
}

func (f lengthField) overlaps(other lengthField) bool {
	return f.offset < other.offset+other.width && other.offset < f.offset+f.width
}

func (f lengthField) read(message []byte) (value int, inside bool) {
	if f.offset+f.width > len(message) {
		return 0, false
	}
	return int(load(message[f.offset:][:f.width], f.bigEndian)), true
}

// body returns a message without its delimiter, unless nothing else is left.
func (f *framing) body(message []byte) []byte {
	if len(message) > len(f.delimiter) {
		return bytes.TrimSuffix(message, f.delimiter)
	}
	return message
}

// mend sets the lengths that were right before a change at offset from, and lie ahead of it.
func (f *framing) mend(before, after []byte, from int) {
	for _, field := range f.lengths {
		if value, inside := field.read(before); inside && value == len(before)-field.excess && field.offset+field.width <= from {
			store(after[field.offset:][:field.width], field.bigEndian, uint32(max(len(after)-field.excess, 0)))
		}
	}
}
