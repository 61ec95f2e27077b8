package symbols

import (
	"bytes"
	"debug/elf"
	"strconv"
	"strings"
)

// AddressSanitizer gathers a function's variables in one area of the frame. The area starts with three words:
// asanMagic, the address of a text that describes the variables, and the address of the function.
const (
	asanMagic      = "\xb3\x8a\xb5\x41\x00\x00\x00\x00"
	asanHeaderSize = 24
	// maxASanDescription is room for some thousands of variables.
	maxASanDescription = 64 << 10
)

// An asanSlot is one variable, at an offset from the area's start.
type asanSlot struct {
	offset, size uint64
	name         string
	line         int64
}

// An asanArea has no slots where the frame has no such area.
type asanArea struct {
	start uint64
	slots []asanSlot
}

// asanArea finds the area of the function at entry. Calls that have returned leave their headers behind, so one counts
// only if it names this function and its variables fit. Compilers put the area above the rest of the frame.
func (m *Module) asanArea(f *StackFrame, entry uint64) asanArea {
	var found asanArea
	for at := 0; ; at += len(asanMagic) {
		skip := bytes.Index(f.Memory[at:], []byte(asanMagic))
		if skip < 0 {
			return found
		}
		at += skip
		start := f.SP + uint64(at)
		if owner, _ := f.word(start + 16); owner != entry+f.Bias {
			continue
		}
		description, _ := f.word(start + 8)
		slots := m.asanSlots(description - f.Bias)
		if n := len(slots); n > 0 && f.holds(start+slots[n-1].offset, slots[n-1].size) {
			found = asanArea{start, slots}
		}
	}
}

func (m *Module) asanSlots(description uint64) []asanSlot {
	slots, ok := m.asanFrames[description]
	if !ok {
		slots = parseASanSlots(readString(m.file, description))
		if slots != nil {
			m.asanFrames[description] = slots
		}
	}
	return slots
}

// readString is empty where the file has no C string at offset.
func readString(file *elf.File, offset uint64) string {
	for _, p := range file.Progs {
		if p.Type != elf.PT_LOAD || !within(offset, 1, p.Vaddr, p.Filesz) {
			continue
		}
		data := make([]byte, maxASanDescription)
		n, _ := p.ReadAt(data, int64(offset-p.Vaddr)) // A short read is the segment's end.
		if text, _, ended := bytes.Cut(data[:n], []byte{0}); ended {
			return string(text)
		}
	}
	return ""
}

// parseASanSlots reads a count, and then that many of "offset size length
// name:line", where length covers the last part and the line is optional.
func parseASanSlots(text string) []asanSlot {
	ok := true
	number := func() uint64 {
		var field string
		field, text, _ = strings.Cut(strings.TrimPrefix(text, " "), " ")
		n, err := strconv.ParseUint(field, 10, 32)
		ok = ok && err == nil
		return n
	}
	var slots []asanSlot
	for range number() {
		slot := asanSlot{offset: number(), size: number()}
		length := number()
		if !ok || slot.offset < asanHeaderSize || length > uint64(len(text)) {
			return nil
		}
		name, line, _ := strings.Cut(text[:length], ":")
		text = text[length:]
		// clang marks a variable of an inlined function with a suffix, as in buf.i.
		slot.name, _, _ = strings.Cut(name, ".")
		slot.line, _ = strconv.ParseInt(line, 10, 64)
		slots = append(slots, slot)
	}
	return slots
}

// place finds v's slot among those that are free. Names repeat when a function is inlined twice or blocks reuse one, so
// hint, the address that DWARF gave or 0, and then the line decide.
func (a asanArea) place(v *variable, hint uint64, free func(address, size uint64) bool) (uint64, bool) {
	var best uint64
	bestScore := 0
	for _, slot := range a.slots {
		address := a.start + slot.offset
		if slot.size != v.size || !free(address, slot.size) {
			continue
		}
		// clang numbers a name that the function has used before.
		suffix, named := strings.CutPrefix(slot.name, v.name)
		named = named && isNumbered(suffix, "")
		score := 0
		switch {
		case address == hint:
			score = 4
		case named && slot.line == v.line:
			score = 3
		case named && suffix == "":
			score = 2
		case named:
			score = 1
		}
		if score > bestScore {
			best, bestScore = address, score
		}
	}
	return best, bestScore > 0
}
