package schemas

import (
	"bytes"
	"reflect"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// This file is a fast path for the two kinds of event that a replay spends its time on. It exists
// for speed alone: the library takes about five times as long over an Execution (BenchmarkDecode),
// and with it `statewalk replay` needed 35 to 55% more CPU time on the demo, dnsmasq and ProFTPD.
// It follows the structs' tags, so a new field needs no change here.

// scanEvent returns nil for another kind, and for a body that is not just as Encode writes it.
// The library then takes over, and names what is wrong, if anything is.
func scanEvent(kind Kind, body []byte) Event {
	scan := scanFuncs()[kind]
	if scan == nil {
		return nil
	}
	event, s := newEvent(kind), &scanner{data: body}
	scan(s, reflect.ValueOf(event).Elem())
	if s.failed || s.at != len(body) {
		return nil
	}
	return event
}

var scanFuncs = sync.OnceValue(func() map[Kind]scanFunc {
	return map[Kind]scanFunc{
		KindExecution:     scanFuncOf(reflect.TypeFor[Execution]()),
		KindStateSequence: scanFuncOf(reflect.TypeFor[StateSequence]()),
	}
})

// A scanFunc reads the next value into v, which is zero until then.
type scanFunc func(s *scanner, v reflect.Value)

func scanFuncOf(t reflect.Type) scanFunc {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[[]byte]():
		return func(s *scanner, v reflect.Value) { v.SetBytes(s.bytes()) }
	case t == reflect.TypeFor[Input]():
		// The corpus keeps inputs, and must not keep the bodies of whole events with them.
		return listFunc(func(s *scanner, v reflect.Value) { v.SetBytes(bytes.Clone(s.bytes())) })
	case t.Kind() == reflect.Slice:
		return listFunc(scanFuncOf(t.Elem()))
	case t.Kind() == reflect.Struct:
		return structFunc(t)
	case t.Kind() == reflect.String:
		return func(s *scanner, v reflect.Value) { v.SetString(string(s.text())) }
	case t.Kind() == reflect.Bool:
		return func(s *scanner, v reflect.Value) { v.SetBool(s.bool()) }
	case zero.CanInt():
		return func(s *scanner, v reflect.Value) { v.SetInt(int64(s.uint())) }
	case zero.CanUint():
		return func(s *scanner, v reflect.Value) { v.SetUint(s.uint()) }
	}
	return func(s *scanner, _ reflect.Value) { s.fail() }
}

func listFunc(scanElement scanFunc) scanFunc {
	return func(s *scanner, v reflect.Value) {
		length, isNil := s.list()
		if isNil {
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			scanElement(s, v.Index(i))
		}
	}
}

// structFunc relies on Encode's writing the fields in the order of the struct, less those that are empty.
func structFunc(t reflect.Type) scanFunc {
	var keys []string
	var scanField []scanFunc
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("msgpack"), ",")
		keys = append(keys, key)
		scanField = append(scanField, scanFuncOf(field.Type))
	}
	return func(s *scanner, v reflect.Value) {
		i := 0
		for range s.fields() {
			key := s.text()
			for i < len(keys) && keys[i] != string(key) {
				i++
			}
			if i == len(keys) {
				s.fail()
				return
			}
			scanField[i](s, v.Field(i))
			i++
		}
	}
}

// A scanner reads the msgpack that Encode writes, without copying it. It gives
// up on anything else, negative numbers included, and returns zeros from then on.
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
	switch code := s.code(); {
	case code >= msgpcode.Bin8 && code <= msgpcode.Bin32:
		return s.take(s.number(1 << (code - msgpcode.Bin8)))
	case code != msgpcode.Nil:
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

// list reads the length of an array, within the same bounds as checkShape.
func (s *scanner) list() (length int, isNil bool) {
	var n uint64
	switch code := s.code(); {
	case code == msgpcode.Nil:
		return 0, true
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
	return int(n), false
}
