package coverage

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
)

// A mark says that a statement or a function begins with the instruction at an address.
type mark struct {
	address uint64
	counter *counter
}

// A place is one in the source. Its zero value is none.
type place struct {
	file         *sourceFile
	line, column int32
}

// A row gives the place of the instructions from its address to the next row's.
type row struct {
	address uint64
	place
}

func (m *module) countersIn(s span) (counters []*counter) {
	i, _ := slices.BinarySearchFunc(m.marks, s.start, func(k mark, start uint64) int { return cmp.Compare(k.address, start) })
	for ; i < len(m.marks) && m.marks[i].address < s.end; i++ {
		counters = append(counters, m.marks[i].counter)
	}
	return counters
}

// placeOf gives that of the node's last instruction.
func (m *module) placeOf(n *node) place { return m.placeAt(n.end - 1) }

func (m *module) placeAt(address uint64) place {
	i, _ := slices.BinarySearchFunc(m.rows, address+1, func(r row, end uint64) int { return cmp.Compare(r.address, end) })
	if i == 0 {
		return place{}
	}
	return m.rows[i-1].place
}

// A unit is one compiled source file. Its entries name files by their index here.
type unit struct {
	offset dwarf.Offset
	files  []*sourceFile
}

// A debugReader fills a module's marks and rows.
type debugReader struct {
	*module
	data    *dwarf.Data
	sources sources
	units   []unit
	// origins reads the entries that others refer to, and definitions remembers what they said.
	origins     *dwarf.Reader
	definitions map[dwarf.Offset]*counter
}

func (m *module) readDebugInfo(file *elf.File, sources sources) error {
	if file.Section(".debug_info") == nil && file.Section(".zdebug_info") == nil {
		return errNoDebugInfo
	}
	data, err := file.DWARF()
	if err == nil {
		d := &debugReader{module: m, data: data, sources: sources, origins: data.Reader(), definitions: map[dwarf.Offset]*counter{}}
		// An entry may refer to one in a later unit, whose files it then needs.
		err = cmp.Or(d.eachEntry(d.readUnit), d.eachEntry(d.readFunction))
	}
	if err != nil {
		return fmt.Errorf("its debug information is damaged: %w", err)
	}
	slices.SortFunc(m.marks, func(a, b mark) int { return cmp.Compare(a.address, b.address) })
	// One sequence's end must come before the next one's start.
	slices.SortFunc(m.rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.line, b.line)) })
	m.dropHollowMarks()
	return nil
}

// dropHollowMarks drops those marks of a line that have none of its instructions but a probe, if it has others. What is
// left of a statement that needed none can end up at the start of the next block, and run without the statement.
func (m *module) dropHollowMarks() {
	solid := func(k mark) bool {
		if m.callsProbe(span{k.address, k.address + callSize}) {
			k.address += callSize
		}
		at := m.placeAt(k.address)
		return at.file != nil && at.file.lines[int(at.line)] == k.counter
	}
	hasSolid := map[*counter]bool{}
	for _, k := range m.marks {
		if solid(k) {
			hasSolid[k.counter] = true
		}
	}
	m.marks = slices.DeleteFunc(m.marks, func(k mark) bool { return hasSolid[k.counter] && !solid(k) })
}

func (d *debugReader) eachEntry(visit func(*dwarf.Entry) (descend bool, err error)) error {
	for r := d.data.Reader(); ; {
		entry, err := r.Next()
		if entry == nil || err != nil {
			return err
		}
		if descend, err := visit(entry); err != nil {
			return err
		} else if !descend {
			r.SkipChildren()
		}
	}
}

func (d *debugReader) readUnit(root *dwarf.Entry) (bool, error) {
	lines, err := d.data.LineReader(root)
	if lines == nil {
		return false, err
	}
	dir, _ := root.Val(dwarf.AttrCompDir).(string)
	u, files := unit{offset: root.Offset}, map[*dwarf.LineFile]*sourceFile{}
	for _, file := range lines.Files() {
		if file != nil {
			files[file] = d.sources.file(sourcePath(dir, file.Name))
		}
		u.files = append(u.files, files[file])
	}
	d.units = append(d.units, u)
	return false, d.readLines(lines, files)
}

// sourcePath completes a name that debug/dwarf has left relative.
func sourcePath(dir, name string) string {
	if path.IsAbs(dir) && !path.IsAbs(name) {
		return path.Join(dir, name)
	}
	return path.Clean(name)
}

// readLines marks only where statements begin. An optimiser moves other
// instructions of a line to where they run even if the line does not.
func (d *debugReader) readLines(lines *dwarf.LineReader, files map[*dwarf.LineFile]*sourceFile) error {
	var entry dwarf.LineEntry
	for first, discarded := true, false; ; first = entry.EndSequence {
		if err := lines.Next(&entry); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if first {
			discarded = isDiscarded(entry.Address)
		}
		switch file := files[entry.File]; {
		case discarded:
		case entry.EndSequence:
			d.addRow(row{address: entry.Address})
		case file != nil && entry.Line > 0:
			d.addRow(row{entry.Address, place{file, int32(entry.Line), int32(entry.Column)}})
			if entry.IsStmt {
				d.marks = append(d.marks, mark{entry.Address, counterOf(file.lines, entry.Line)})
			}
		}
	}
}

// isDiscarded recognises the addresses that linkers give to code that they have dropped.
func isDiscarded(address uint64) bool { return address <= 1 || int64(address) < 0 }

func (d *debugReader) addRow(r row) {
	switch last := len(d.rows) - 1; {
	case last >= 0 && d.rows[last].address == r.address:
		d.rows[last] = r
	case last < 0 || d.rows[last].place != r.place:
		d.rows = append(d.rows, r)
	}
}

// readFunction marks the start of a function or of an inlined copy, and the line that calls the copy.
func (d *debugReader) readFunction(e *dwarf.Entry) (descend bool, err error) {
	if e.Tag != dwarf.TagSubprogram && e.Tag != dwarf.TagInlinedSubroutine {
		return e.Tag != dwarf.TagEnumerationType && e.Tag != dwarf.TagCallSite, nil
	}
	start, err := d.startOf(e)
	if err != nil || isDiscarded(start) {
		return e.Val(dwarf.AttrDeclaration) == nil, err
	}
	if c := d.definition(e); c != nil {
		d.marks = append(d.marks, mark{start, c})
	}
	if file, line := d.fileOf(e, dwarf.AttrCallFile), number(e, dwarf.AttrCallLine); file != nil && line > 0 {
		d.marks = append(d.marks, mark{start, counterOf(file.lines, line)})
	}
	return true, nil
}

// startOf is 0 for an entry without code.
func (d *debugReader) startOf(e *dwarf.Entry) (uint64, error) {
	if start, ok := e.Val(dwarf.AttrEntrypc).(uint64); ok {
		return start, nil
	}
	ranges, err := d.data.Ranges(e)
	if len(ranges) == 0 {
		return 0, err
	}
	return ranges[0][0], err
}

// definition gathers what an entry leaves to its abstract origin and its
// declaration. It is nil for a function that the compiler made up.
func (d *debugReader) definition(e *dwarf.Entry) *counter {
	const maxReferences = 8
	origin, isCopy := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	if c, known := d.definitions[origin]; known && isCopy {
		return c
	}
	var file *sourceFile
	var found definition
	var linkage string
	for i := 0; e != nil && i < maxReferences; i, e = i+1, d.originOf(e) {
		name, _ := e.Val(dwarf.AttrName).(string)
		mangled, _ := e.Val(dwarf.AttrLinkageName).(string)
		file, linkage = cmp.Or(file, d.fileOf(e, dwarf.AttrDeclFile)), cmp.Or(linkage, mangled)
		found = definition{cmp.Or(found.name, name), cmp.Or(found.line, number(e, dwarf.AttrDeclLine))}
	}
	var c *counter
	found.name = cmp.Or(linkage, found.name)
	if file != nil && found.name != "" && found.line > 0 {
		c = counterOf(file.functions, found)
	}
	if isCopy {
		d.definitions[origin] = c
	}
	return c
}

func (d *debugReader) originOf(e *dwarf.Entry) *dwarf.Entry {
	for _, reference := range []dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification} {
		if offset, ok := e.Val(reference).(dwarf.Offset); ok {
			d.origins.Seek(offset)
			origin, _ := d.origins.Next()
			return origin
		}
	}
	return nil
}

func (d *debugReader) fileOf(e *dwarf.Entry, attr dwarf.Attr) *sourceFile {
	index, ok := e.Val(attr).(int64)
	i, _ := slices.BinarySearchFunc(d.units, e.Offset, func(u unit, offset dwarf.Offset) int { return cmp.Compare(u.offset, offset) })
	if !ok || i == 0 || uint64(index) >= uint64(len(d.units[i-1].files)) {
		return nil
	}
	return d.units[i-1].files[index]
}

func number(e *dwarf.Entry, attr dwarf.Attr) int {
	value, _ := e.Val(attr).(int64)
	return int(value)
}
