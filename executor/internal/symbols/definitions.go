package symbols

import "slices"

// Definitions lists the entry offsets of the functions whose symbol is exactly this.
func (m *Module) Definitions(symbol string) []uint64 {
	var offsets []uint64
	for _, f := range m.table.functions {
		if f.Name == symbol {
			offsets = append(offsets, f.Offset)
		}
	}
	return slices.Compact(offsets)
}

// CompiledTogether reports whether the code at two offsets comes from one compilation unit.
func (m *Module) CompiledTogether(first, second uint64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	firstUnit, _ := m.debug().functionAt(first)
	secondUnit, _ := m.debug().functionAt(second)
	return firstUnit != nil && firstUnit == secondUnit
}
