package symbols

import (
	"cmp"
	"slices"

	"statewalk/schemas"
)

// Describe lists the module's functions, variables and their types. It leaves
// Build, Module and Path empty. It reads all of the debug information.
func (m *Module) Describe() *schemas.Symbols {
	s := &schemas.Symbols{Globals: m.Globals(), ThreadLocals: m.ThreadLocals()}
	for _, f := range m.table.functions {
		if n := len(s.Functions); f.Size > 0 && (n == 0 || s.Functions[n-1].Offset != f.Offset) {
			f.Name = functionName(f.Name)
			s.Functions = append(s.Functions, f)
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	graph := newTypeGraph(m.debug())
	for contents := range m.debug().allUnits() {
		for _, v := range contents.statics {
			list := s.Globals
			if v.threadLocal {
				list = s.ThreadLocals
			}
			if symbol := symbolAt(list, v.offset); symbol != nil && symbol.Type == 0 {
				symbol.Type = graph.add(v.typ)
			}
		}
		for _, f := range contents.functions {
			if symbol := symbolAt(s.Functions, f.start); symbol != nil && symbol.Locals == nil {
				symbol.Locals = locals(f, graph)
			}
		}
	}

	var final []schemas.TypeID
	s.Types, final = graph.merge()
	for _, list := range [][]schemas.Symbol{s.Functions, s.Globals, s.ThreadLocals} {
		renumber(list, final)
	}
	return s
}

func symbolAt(list []schemas.Symbol, offset uint64) *schemas.Symbol {
	i, ok := slices.BinarySearchFunc(list, offset, func(s schemas.Symbol, offset uint64) int { return cmp.Compare(s.Offset, offset) })
	if !ok {
		return nil
	}
	return &list[i]
}

// locals lists a variable once, however often its function was inlined.
func locals(f *function, graph *typeGraph) []schemas.Symbol {
	var list []schemas.Symbol
	for _, v := range f.allVariables() {
		if v.size == 0 {
			continue
		}
		typ := graph.add(v.typ)
		if !slices.ContainsFunc(list, func(s schemas.Symbol) bool { return s.Name == v.name && s.Type == typ }) {
			list = append(list, schemas.Symbol{Name: v.name, Size: v.size, Type: typ})
		}
	}
	return list
}

func renumber(list []schemas.Symbol, final []schemas.TypeID) {
	for i := range list {
		list[i].Type = final[list[i].Type]
		renumber(list[i].Locals, final)
	}
}
