package schemas

import (
	"fmt"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const (
	// maxElements bounds the array elements in one event. One byte of msgpack
	// can stand for a struct of a hundred, which MaxEventSize alone would allow.
	maxElements = 2 << 20
	// maxDepth bounds the decoder's recursion. Events nest about eight deep.
	maxDepth = 32
)

// checkShape verifies that data is one msgpack value whose lengths are all
// backed by bytes. The library's decoder needs that: it allocates what a header asks for.
//
// Extensions are refused. No event has one, and where the library expects a map it
// reads on inside an extension, so lengths could hide there from this check.
func checkShape(data []byte) error {
	s := scanner{data: data}
	if err := s.skipValue(0); err != nil {
		return err
	}
	if s.at < len(data) {
		return fmt.Errorf("%w: %d bytes follow its end", ErrDamaged, len(data)-s.at)
	}
	return nil
}

func (s *scanner) skipValue(depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("%w: it nests more than %d deep", ErrDamaged, maxDepth)
	}
	code := s.code()
	width, length, known := header(code)
	length += s.number(width)
	switch {
	case !known:
		return fmt.Errorf("%w: it holds the msgpack code %#x", ErrDamaged, code)
	case s.failed:
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		s.elements += length
		return s.skipValues(length, depth+1)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		return s.skipValues(2*length, depth+1)
	}
	s.take(length)
	if s.failed {
		return fmt.Errorf("%w: it is cut short", ErrDamaged)
	}
	return nil
}

func (s *scanner) skipValues(n uint64, depth int) error {
	if rest := len(s.data) - s.at; n > uint64(rest) {
		return fmt.Errorf("%w: it announces %d values in %d bytes", ErrDamaged, n, rest)
	}
	if s.elements > maxElements {
		return fmt.Errorf("%w: its lists have more than %d elements", ErrTooLarge, maxElements)
	}
	for range n {
		if err := s.skipValue(depth); err != nil {
			return err
		}
	}
	return nil
}

// header gives either the width of the length field that follows a code, or the length that the code implies.
func header(code byte) (width int, length uint64, known bool) {
	switch {
	case msgpcode.IsFixedNum(code):
		return 0, 0, true
	case msgpcode.IsFixedString(code):
		return 0, uint64(code & msgpcode.FixedStrMask), true
	case msgpcode.IsFixedMap(code), msgpcode.IsFixedArray(code):
		return 0, uint64(code & msgpcode.FixedArrayMask), true
	}
	switch code {
	case msgpcode.Nil, msgpcode.False, msgpcode.True:
		return 0, 0, true
	case msgpcode.Uint8, msgpcode.Int8:
		return 0, 1, true
	case msgpcode.Uint16, msgpcode.Int16:
		return 0, 2, true
	case msgpcode.Uint32, msgpcode.Int32, msgpcode.Float:
		return 0, 4, true
	case msgpcode.Uint64, msgpcode.Int64, msgpcode.Double:
		return 0, 8, true
	case msgpcode.Str8, msgpcode.Bin8:
		return 1, 0, true
	case msgpcode.Str16, msgpcode.Bin16, msgpcode.Array16, msgpcode.Map16:
		return 2, 0, true
	case msgpcode.Str32, msgpcode.Bin32, msgpcode.Array32, msgpcode.Map32:
		return 4, 0, true
	}
	return 0, 0, false
}
