package symbols

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"

	"statewalk/schemas"
)

// Frames names the code at offset: the calls inlined there, innermost first, and then the function that holds them.
// There is always a frame, and none has its Module set. For a return address, pass the offset before it.
func (m *Module) Frames(offset uint64) []schemas.Frame {
	m.mu.Lock()
	defer m.mu.Unlock()
	frames := m.debug().frames(offset)
	// DWARF has no qualified name for a C++ function with internal linkage.
	outer := &frames[len(frames)-1]
	if symbol, ok := m.table.functionAt(offset); ok && (outer.Function == "" || isMangled(symbol.Name)) {
		outer.Function = functionName(symbol.Name)
	}
	return frames
}

func (d *debugInfo) frames(pc uint64) []schemas.Frame {
	frame := schemas.Frame{Offset: pc}
	u, f := d.functionAt(pc)
	if u == nil {
		return []schemas.Frame{frame}
	}
	if u.lines == nil {
		u.lines = cmp.Or(orZero(u, d.readLines), &lineTable{})
	}
	frame.File, frame.Line = u.lines.at(pc)
	var frames []schemas.Frame
	if f != nil {
		for _, s := range slices.Backward(f.path(pc)) {
			e := d.entry(s.entry)
			if !s.isCall || e == nil {
				continue
			}
			frame.Function = subprogramName(d.completed(e))
			frames = append(frames, frame)
			frame.File = u.lines.file(attr[int64](e, dwarf.AttrCallFile))
			frame.Line = int(attr[int64](e, dwarf.AttrCallLine))
		}
	}
	if len(frames) == 0 {
		return []schemas.Frame{frame}
	}
	return frames
}

func subprogramName(e *dwarf.Entry) string {
	if linkage := attr[string](e, dwarf.AttrLinkageName); isMangled(linkage) {
		return functionName(linkage)
	}
	return attr[string](e, dwarf.AttrName)
}

// A lineTable maps a unit's code to its source.
type lineTable struct {
	files []*dwarf.LineFile
	// rows is in order of offset.
	rows []lineRow
}

type lineRow struct {
	low, high uint64
	file      *dwarf.LineFile
	line      int
}

func (d *debugInfo) readLines(u *unit) *lineTable {
	r, err := d.data.LineReader(u.root)
	if err != nil || r == nil {
		return nil
	}
	t := &lineTable{}
	previous := dwarf.LineEntry{EndSequence: true}
	discarded := false
	for e := (dwarf.LineEntry{}); r.Next(&e) == nil; previous = e {
		if previous.EndSequence {
			discarded = !u.code.contain(e.Address)
		} else if !discarded && previous.File != nil && previous.Address < e.Address {
			t.rows = append(t.rows, lineRow{previous.Address, e.Address, previous.File, previous.Line})
		}
	}
	slices.SortFunc(t.rows, func(a, b lineRow) int { return cmp.Compare(a.low, b.low) })
	t.files = r.Files()
	return t
}

func (t *lineTable) at(pc uint64) (file string, line int) {
	i := sort.Search(len(t.rows), func(i int) bool { return t.rows[i].low > pc }) - 1
	if i < 0 || pc >= t.rows[i].high {
		return "", 0
	}
	return t.rows[i].file.Name, t.rows[i].line
}

func (t *lineTable) file(index int64) string {
	if index < 0 || index >= int64(len(t.files)) || t.files[index] == nil {
		return ""
	}
	return t.files[index].Name
}
