package symbols

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzCursor(f *testing.F) {
	f.Add([]byte{0xe5, 0x8e, 0x26})
	f.Add(bytes.Repeat([]byte{0xff}, 12))
	f.Fuzz(func(t *testing.T, data []byte) {
		unsigned, signed := cursor{data: data}, cursor{data: data}
		got, gotSigned := unsigned.uleb(), signed.sleb()
		// Go's varints are LEB128 too.
		want, size := binary.Uvarint(data)
		if size == 0 && !unsigned.failed || size > 0 && (got != want || unsigned.failed || len(unsigned.data) != len(data)-size) {
			t.Fatalf("%x is read as %d, not %d", data, got, want)
		}
		if unused := 64 - 7*size; size > 0 && unused > 0 && int64(gotSigned) != int64(want<<unused)>>unused {
			t.Fatalf("%x is read as %d with a sign", data, int64(gotSigned))
		}
	})
}

func FuzzExpression(f *testing.F) {
	f.Add([]byte{opFbreg, 0x70}, []byte{opCallFrameCFA})
	f.Add([]byte{opBreg0 + 7, 8, opDeref, opConst1u, 0xe0, opAnd}, []byte{opFbreg, 0})
	f.Add([]byte{opAddr, 1, 2, 3, 4, 5, 6, 7, 8, opPiece, 4}, []byte{opReg0 + 6})
	f.Fuzz(func(t *testing.T, where, frameBase []byte) {
		frame := &StackFrame{SP: 0x1000, CFA: 0x1040, Memory: bytes.Repeat([]byte{0x10}, 0x40)}
		ev := evaluator{architectureOf(elf.EM_X86_64), frame, frameBase}
		e := expression(where)
		if e.isSplit() && !bytes.Contains(e, []byte{opPiece}) {
			t.Fatalf("%x counts as split", e)
		}
		if _, threadLocal, ok := new(debugInfo).staticPlace(&unit{root: &dwarf.Entry{}}, e); threadLocal && !ok {
			t.Fatalf("%x is thread-local, and has no place", e)
		}
		address, ok := ev.address(e)
		if moved, still := ev.address(slices.Concat(e, expression{opPlusUconst, 8})); ok && (!still || moved != address+8) {
			t.Fatalf("%x is at %#x, and 8 bytes on is %#x, %v", e, address, moved, still)
		}
	})
}

func FuzzLocationLists(f *testing.F) {
	f.Add([]byte{listBaseIndex, 0, listOffsets, 1, 9, 2, opFbreg, 0x70, listDefault, 1, opReg0, listEnd}, uint64(0))
	f.Add(append(bytes.Repeat([]byte{1}, 2*addressSize), 1, 0, opReg0), uint64(1<<63))
	f.Fuzz(func(t *testing.T, section []byte, offset uint64) {
		d := &debugInfo{loc: section, loclists: section, addr: section}
		for _, version := range []uint64{4, 5} {
			u := &unit{root: &dwarf.Entry{}, version: version, offsetSize: 4}
			for _, field := range []*dwarf.Field{{Val: int64(0)}, {Val: int64(offset)}, {Val: offset}} {
				// Each entry takes a byte of its own besides its expression.
				taken := 0
				for _, l := range d.locations(u, field) {
					taken += 1 + len(l.where)
					if taken > len(section) || !bytes.Contains(section, l.where) {
						t.Fatalf("version %d makes up %+v from %x", version, l, section)
					}
				}
			}
		}
	})
}

func FuzzParseASanSlots(f *testing.F) {
	f.Add("2 32 64 6 buf:12 128 8 5 n.i:7")
	f.Add("4294967295 32 1 99 x")
	f.Fuzz(func(t *testing.T, description string) {
		slots := parseASanSlots(description)
		written := fmt.Sprint(len(slots))
		for _, slot := range slots {
			if slot.offset < asanHeaderSize {
				t.Fatalf("%+v lies in the frame's header", slot)
			}
			label := fmt.Sprint(slot.name, ":", slot.line)
			written += fmt.Sprintf(" %d %d %d %s", slot.offset, slot.size, len(label), label)
		}
		if again := parseASanSlots(written); !slices.Equal(again, slots) {
			t.Fatalf("%q is %+v, and then %+v", description, slots, again)
		}
	})
}

func FuzzFunctionName(f *testing.F) {
	for _, seed := range []string{"serve.part.0", "_ZN6Server6handleB5cxx11EPKc.cold", "_Z", "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		name := functionName(symbol)
		if !answersTo(symbol, name) || len(name) > max(len(symbol), 1<<maxNameBits) || !isMangled(symbol) && !strings.HasPrefix(symbol, name) {
			t.Fatalf("%q is called %q", symbol, name)
		}
	})
}

// FuzzModule overwrites part of a real program.
func FuzzModule(f *testing.F) {
	path := filepath.Join(f.TempDir(), "server")
	compile := exec.Command("gcc", "-g", "-O1", "-o", path, "-x", "c", "-")
	compile.Stdin = strings.NewReader("struct s { char name[80]; struct s *next; } all; int main(void) { volatile struct s one = all; return one.name[0]; }")
	out, err := compile.CombinedOutput()
	program, reading := os.ReadFile(path)
	if err := errors.Join(err, reading); err != nil {
		f.Fatalf("%v\n%s", err, out)
	}
	f.Add(uint16(0), []byte{})
	f.Add(uint16(len(program)-2000), []byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		damaged := bytes.Clone(program)
		copy(damaged[int(at)%len(damaged):], patch)
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		m, err := Open(path)
		if err != nil {
			return
		}
		defer m.Close()
		if described := m.Describe(); len(patch) == 0 && (described == nil || len(m.FunctionsNamed("main")) != 1) {
			t.Fatal("the whole program is not understood")
		}
		for _, entry := range m.FunctionsNamed("main") {
			m.Frames(entry + 8)
		}
	})
}
