package schemas

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// This file is the counterpart of scan.go, for the thousands of regions and patches in a Trace. It writes just
// what the library would, several times as fast (BenchmarkEncodeTrace).

var (
	emitTrace = sync.OnceValue(func() emitFunc { return emitFuncOf(reflect.TypeFor[Trace]()) })
	scanTrace = sync.OnceValue(func() scanFunc { return scanFuncOf(reflect.TypeFor[Trace]()) })
)

// MarshalMsgpack is for the msgpack library.
func (t Trace) MarshalMsgpack() ([]byte, error) {
	const usualItem = 48
	size := usualItem * len(t.Regions)
	for _, snapshot := range t.Snapshots {
		size += usualItem * len(snapshot.Patches)
	}
	out, _ := emitTrace()(make([]byte, 0, size), unsafe.Pointer(&t))
	return out, nil
}

// GobEncode is for package gob, in which a trace goes from the sandbox to its executor.
func (t Trace) GobEncode() ([]byte, error) { return t.MarshalMsgpack() }

// GobDecode reads what GobEncode has written.
func (t *Trace) GobDecode(data []byte) error {
	s := &scanner{data: bytes.Clone(data)}
	*t = Trace{}
	scanTrace()(s, unsafe.Pointer(t))
	if s.failed {
		return errors.New("a trace is damaged, or has too many regions and patches")
	}
	return nil
}

// An emitFunc appends a variable of the type that it was made for, and reports whether that is empty.
type emitFunc func(out []byte, from unsafe.Pointer) (longer []byte, empty bool)

func emitFuncOf(t reflect.Type) emitFunc {
	switch t.Kind() {
	case reflect.Slice:
		return emitListFunc(t)
	case reflect.Struct:
		return emitStructFunc(t)
	case reflect.Bool:
		return func(out []byte, from unsafe.Pointer) ([]byte, bool) {
			if *(*bool)(from) {
				return append(out, msgpcode.True), false
			}
			return append(out, msgpcode.False), true
		}
	case reflect.String:
		return func(out []byte, from unsafe.Pointer) ([]byte, bool) {
			if text := *(*string)(from); len(text) <= int(msgpcode.FixedStrMask) {
				return append(append(out, msgpcode.FixedStrLow|byte(len(text))), text...), text == ""
			}
			return appendByLibrary(out, reflect.NewAt(t, from).Elem())
		}
	case reflect.Int:
		return func(out []byte, from unsafe.Pointer) ([]byte, bool) {
			if n := *(*int)(from); n >= 0 {
				return appendUint(out, uint64(n))
			}
			return appendByLibrary(out, reflect.NewAt(t, from).Elem())
		}
	case reflect.Uint8:
		return func(out []byte, from unsafe.Pointer) ([]byte, bool) { return appendUint(out, uint64(*(*uint8)(from))) }
	case reflect.Uint64:
		return func(out []byte, from unsafe.Pointer) ([]byte, bool) { return appendUint(out, *(*uint64)(from)) }
	}
	return func(out []byte, from unsafe.Pointer) ([]byte, bool) {
		return appendByLibrary(out, reflect.NewAt(t, from).Elem())
	}
}

func appendByLibrary(out []byte, value reflect.Value) (longer []byte, empty bool) {
	encoded, _ := marshal(value.Interface()) // A trace has nothing that lacks an encoding.
	return append(out, encoded...), value.IsZero()
}

func appendUint(out []byte, n uint64) (longer []byte, empty bool) {
	switch {
	case n <= uint64(msgpcode.PosFixedNumHigh):
		return append(out, byte(n)), n == 0
	case n <= math.MaxUint8:
		return append(out, msgpcode.Uint8, byte(n)), false
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, msgpcode.Uint16), uint16(n)), false
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, msgpcode.Uint32), uint32(n)), false
	}
	return binary.BigEndian.AppendUint64(append(out, msgpcode.Uint64), n), false
}

// appendLength takes the code for a length of 16 bits, which is followed by that for 32.
func appendLength(out []byte, code16 byte, n int) []byte {
	if n <= math.MaxUint16 {
		return binary.BigEndian.AppendUint16(append(out, code16), uint16(n))
	}
	return binary.BigEndian.AppendUint32(append(out, code16+1), uint32(n))
}

func emitListFunc(t reflect.Type) emitFunc {
	emitElement, size := emitFuncOf(t.Elem()), int(t.Elem().Size())
	return func(out []byte, from unsafe.Pointer) ([]byte, bool) {
		// Only its start and its length are used, which all slices keep alike.
		list := *(*[]byte)(from)
		n := len(list)
		switch {
		case list == nil:
			return append(out, msgpcode.Nil), true
		case size == 1 && n <= math.MaxUint8:
			return append(append(out, msgpcode.Bin8, byte(n)), list...), n == 0
		case size == 1:
			return append(appendLength(out, msgpcode.Bin16, n), list...), false
		case n <= int(msgpcode.FixedArrayMask):
			out = append(out, msgpcode.FixedArrayLow|byte(n))
		default:
			out = appendLength(out, msgpcode.Array16, n)
		}
		for i := range n {
			out, _ = emitElement(out, unsafe.Add(unsafe.Pointer(unsafe.SliceData(list)), i*size))
		}
		return out, n == 0
	}
}

// emitStructFunc is for a struct of up to 15 fields.
func emitStructFunc(t reflect.Type) emitFunc {
	type field struct {
		key    []byte
		offset uintptr
		// An optional field is left out if it is empty.
		optional bool
		emit     emitFunc
	}
	var fields []field
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("msgpack"), ",")
		key, _ := marshal(name) // A string always has an encoding.
		fields = append(fields, field{key, f.Offset, options == "omitempty", emitFuncOf(f.Type)})
	}
	return func(out []byte, from unsafe.Pointer) ([]byte, bool) {
		header := len(out)
		out = append(out, msgpcode.FixedMapLow)
		for i := range fields {
			f, start := &fields[i], len(out)
			var empty bool
			out, empty = f.emit(append(out, f.key...), unsafe.Add(from, f.offset))
			if empty && f.optional {
				out = out[:start]
			} else {
				out[header]++
			}
		}
		return out, false
	}
}
