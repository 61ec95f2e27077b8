// Package symbols reads what an ELF file says about its own functions,
// variables and stack frames. Every offset is an address as linked: the
// address at run time minus the module's load bias.
package symbols

import (
	"debug/elf"
	"errors"
	"fmt"
	"sync"

	"statewalk/schemas"
)

// A Module is an open executable or shared library. It is safe for concurrent
// use. Where the file is damaged, its methods answer as if it said nothing.
type Module struct {
	file  *elf.File
	table *table
	// debug is nil where the file has no usable DWARF.
	debug   func() *debugInfo
	entries func() []uint64

	// mu guards debug's state and the caches below.
	mu         sync.Mutex
	globals    []schemas.Symbol
	sites      map[uint64]*site
	asanFrames map[uint64][]asanSlot
}

// Open reads the symbol table of the file at path, and keeps the file open for
// its debug information until Close.
func Open(path string) (*Module, error) {
	m := &Module{sites: map[uint64]*site{}, asanFrames: map[uint64][]asanSlot{}}
	if err := guard(func() error { return m.open(path) }); err != nil {
		if m.file != nil {
			m.file.Close()
		}
		return nil, fmt.Errorf("read the symbols of %q: %w", path, err)
	}
	m.debug = sync.OnceValue(func() *debugInfo { return orZero(m.file, readDebugInfo) })
	m.entries = sync.OnceValue(func() []uint64 { return orZero(m.file, readUnwindEntries) })
	return m, nil
}

func (m *Module) open(path string) (err error) {
	m.file, err = elf.Open(path)
	if err != nil {
		return err
	}
	if m.file.Class != elf.ELFCLASS64 || m.file.Data != elf.ELFDATA2LSB {
		return errors.New("it is no 64-bit little-endian ELF file; build it for x86-64 or arm64")
	}
	m.table, err = readTable(m.file)
	return err
}

// Close releases the file.
func (m *Module) Close() error { return m.file.Close() }

// guard turns a panic into an error: debug/elf and debug/dwarf are documented
// to panic on malformed files.
func guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is damaged: %v", cause)
		}
	}()
	return read()
}

// orZero is read(from), or the zero value if that panics.
func orZero[From, T any](from From, read func(From) T) (result T) {
	_ = guard(func() error {
		result = read(from)
		return nil
	})
	return result
}

// HasSymtab reports whether the file has a full symbol table. Without one, only
// exported functions and variables have names.
func (m *Module) HasSymtab() bool { return m.table.full }

// Globals lists the server's writable variables by offset. None overlaps another.
func (m *Module) Globals() []schemas.Symbol {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.globals == nil {
		m.globals = cloneSymbols(m.table.globals)
		if m.table.redZones {
			m.trimRedZones()
		}
	}
	return cloneSymbols(m.globals)
}

// trimRedZones gives each global the size of its type, where DWARF has it.
func (m *Module) trimRedZones() {
	sizes := map[uint64]uint64{}
	for contents := range m.debug().allUnits() {
		for _, v := range contents.statics {
			if !v.threadLocal {
				sizes[v.offset] = v.size
			}
		}
	}
	for i := range m.globals {
		if g := &m.globals[i]; sizes[g.Offset] > 0 {
			g.Size = min(g.Size, sizes[g.Offset])
		}
	}
}

// ThreadLocals is like Globals, with offsets into the module's TLS block.
func (m *Module) ThreadLocals() []schemas.Symbol { return cloneSymbols(m.table.threadLocals) }

func cloneSymbols(symbols []schemas.Symbol) []schemas.Symbol {
	return append([]schemas.Symbol{}, symbols...)
}

// FunctionsNamed lists the entry offsets of the functions so named, in order.
// A C++ name may lack leading qualifiers and template arguments. The compiler's
// specialised copies (.constprop, .isra, .part) are listed too, and may take
// other arguments than the source shows.
func (m *Module) FunctionsNamed(name string) []uint64 {
	var offsets []uint64
	for _, f := range m.table.functions {
		if isCold(f.Name) || !answersTo(f.Name, name) {
			continue
		}
		if n := len(offsets); n == 0 || offsets[n-1] != f.Offset {
			offsets = append(offsets, f.Offset)
		}
	}
	return offsets
}
