package schemas

import "github.com/vmihailenco/msgpack/v5/msgpcode"

// A scanner reads the msgpack that Encode writes, without reflection. It gives
// up on anything else, and then returns zeros.
type scanner struct {
	data     []byte
	at       int
	elements uint64
	failed   bool
}

func (s *scanner) fail() uint64 {
	s.failed, s.at = true, len(s.data)
	return 0
}

// number reads that many bytes, big-endian.
func (s *scanner) number(width int) (n uint64) {
	if width > len(s.data)-s.at {
		return s.fail()
	}
	for _, digit := range s.data[s.at : s.at+width] {
		n = n<<8 | uint64(digit)
	}
	s.at += width
	return n
}

func (s *scanner) code() byte {
	if s.at == len(s.data) {
		s.fail()
		return 0
	}
	s.at++
	return s.data[s.at-1]
}

func (s *scanner) uint() uint64 {
	switch code := s.code(); {
	case code <= msgpcode.PosFixedNumHigh:
		return uint64(code)
	case code >= msgpcode.Uint8 && code <= msgpcode.Uint64:
		return s.number(1 << (code - msgpcode.Uint8))
	}
	return s.fail()
}

func (s *scanner) bool() bool {
	code := s.code()
	if code != msgpcode.True && code != msgpcode.False {
		s.fail()
	}
	return code == msgpcode.True
}

func (s *scanner) take(n uint64) []byte {
	if n > uint64(len(s.data)-s.at) {
		s.fail()
		return nil
	}
	s.at += int(n)
	return s.data[s.at-int(n) : s.at : s.at]
}

func (s *scanner) text() []byte {
	switch code := s.code(); {
	case msgpcode.IsFixedString(code):
		return s.take(uint64(code & msgpcode.FixedStrMask))
	case code >= msgpcode.Str8 && code <= msgpcode.Str32:
		return s.take(s.number(1 << (code - msgpcode.Str8)))
	}
	return s.take(s.fail())
}

func (s *scanner) bytes() []byte {
	if code := s.code(); code >= msgpcode.Bin8 && code <= msgpcode.Bin32 {
		return s.take(s.number(1 << (code - msgpcode.Bin8)))
	} else if code != msgpcode.Nil {
		s.fail()
	}
	return nil
}

// fields is the number of keys in a struct.
func (s *scanner) fields() uint64 {
	if code := s.code(); msgpcode.IsFixedMap(code) {
		return uint64(code & msgpcode.FixedMapMask)
	}
	return s.fail()
}

func scanList[T any](s *scanner, scan func(*T, *scanner)) []T {
	var n uint64
	switch code := s.code(); {
	case code == msgpcode.Nil:
		return nil
	case msgpcode.IsFixedArray(code):
		n = uint64(code & msgpcode.FixedArrayMask)
	case code == msgpcode.Array16 || code == msgpcode.Array32:
		n = s.number(2 << (code - msgpcode.Array16))
	default:
		s.fail()
	}
	s.elements += n
	if n > uint64(len(s.data)-s.at) || s.elements > maxElements {
		n = s.fail()
	}
	list := make([]T, n)
	for i := range list {
		scan(&list[i], s)
	}
	return list
}
