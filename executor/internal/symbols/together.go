package symbols

// CompiledTogether reports whether the functions with these two whole names come from one compilation unit.
func (m *Module) CompiledTogether(first, second string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.table.functions {
		if f.Name != first {
			continue
		}
		u, _ := m.debug().functionAt(f.Offset)
		for _, other := range m.table.functions {
			if u == nil || other.Name != second {
				continue
			}
			if otherUnit, _ := m.debug().functionAt(other.Offset); otherUnit == u {
				return true
			}
		}
	}
	return false
}
