// Package naming puts places and their values into the words of the server's source, and tells
// package learn what those words suggest (hint.go). Without debug information, names are offsets.
package naming

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"sort"

	"statewalk/schemas"
)

// maxRoots bounds the objects whose descriptions are kept.
const maxRoots = 1 << 14

// Names knows the symbols of one build. Without any, it gives offsets. It is not safe for concurrent use.
type Names struct {
	modules []*schemas.Symbols
	roots   map[schemas.Object]root
	// meanings has what the names of fields say.
	meanings map[string]meaning
}

// New takes the symbols of each module.
func New(modules []*schemas.Symbols) *Names {
	return &Names{modules, map[schemas.Object]root{}, map[string]meaning{}}
}

// A root is what an Object is in the source.
type root struct {
	types
	name, where string
	typ         schemas.TypeID
	// offset is where the object starts in the variable. That of a frame is negative.
	offset uint64
	// locals are those that a whole frame may hold.
	locals []schemas.Symbol
}

func (n *Names) module(name string) *schemas.Symbols {
	for _, m := range n.modules {
		if m.Module == name {
			return m
		}
	}
	return &schemas.Symbols{Path: name}
}

// around returns the symbol that holds an offset, in a sorted list.
func around(list []schemas.Symbol, offset uint64) *schemas.Symbol {
	i := sort.Search(len(list), func(i int) bool { return list[i].Offset > offset }) - 1
	if i < 0 || offset-list[i].Offset >= list[i].Size {
		return nil
	}
	return &list[i]
}

// rootOf returns what holds a place: its object, or the variable in it if that is a whole frame.
func (n *Names) rootOf(p *schemas.Place) root {
	r, known := n.roots[p.Object]
	if !known {
		if len(n.roots) == maxRoots {
			clear(n.roots)
		}
		r = n.describe(p.Object)
		n.roots[p.Object] = r
	}
	depth := p.Object.Size + p.Object.Skew - p.Offset
	for _, local := range r.locals {
		if p.View != schemas.ViewCount && depth <= local.Offset && local.Offset-depth < local.Size {
			r.name, r.typ, r.offset = local.Name, local.Type, local.Offset-p.Object.Size
		}
	}
	return r
}

func (n *Names) describe(o schemas.Object) root {
	m := n.module(o.Module)
	r := root{types: m.Types, name: fmt.Sprintf("%s+%#x", path.Base(cmp.Or(m.Path, "unknown")), o.Site)}
	variable := func(v *schemas.Symbol, offset uint64) {
		if v != nil && v.Size == o.Size {
			r.name, r.typ, r.offset = v.Name, v.Type, offset-v.Offset
		}
	}
	function := cmp.Or(around(m.Functions, o.Site), &schemas.Symbol{Name: r.name})
	switch o.Storage {
	case schemas.StorageGlobal:
		r.where = "global"
		variable(around(m.Globals, o.Site), o.Site)
	case schemas.StorageThreadLocal:
		r.where = "thread-local"
		if len(m.ThreadLocals) > 0 {
			offset := m.ThreadLocals[0].Offset + o.Site
			variable(around(m.ThreadLocals, offset), offset)
		}
	case schemas.StorageStack:
		r.name, r.where = cmp.Or(o.Name, "frame("+function.Name+")"), "on the stack of "+function.Name
		for _, local := range function.Locals {
			if local.Name == o.Name && local.Size == o.Size {
				r.typ = local.Type
			}
		}
		if o.Name == "" {
			r.locals = function.Locals
		}
	default:
		r.block(o, m, function)
	}
	if o.Slot > 0 {
		r.where += fmt.Sprintf(", number %d of its kind", o.Slot+1)
		r.name += fmt.Sprintf("#%d", o.Slot+1)
	}
	return r
}

// block takes a heap block for the one struct of its size that the allocating function points to, or else for the only such struct.
func (r *root) block(o schemas.Object, m *schemas.Symbols, function *schemas.Symbol) {
	r.name, r.where = fmt.Sprintf("block(%s, %d)", function.Name, o.Size), fmt.Sprintf("heap block of %d bytes from %s", o.Size, function.Name)
	if o.Size == 0 {
		r.name, r.where = "string("+function.Name+")", "strings from "+function.Name
		return
	}
	fits := func(id schemas.TypeID) bool { return r.at(id).Kind == "struct" && r.at(id).Size == o.Size }
	var pointed *schemas.Symbol
	for i, pointer := range function.Pointers {
		switch target := r.at(pointer.Type).Elem; {
		case !fits(target):
		case pointed == nil:
			pointed = &function.Pointers[i]
		case r.at(r.at(pointed.Type).Elem).Name != r.at(target).Name:
			// A wrong name is worse than none.
			return
		}
	}
	if pointed != nil {
		r.typ = r.at(pointed.Type).Elem
		r.name = cmp.Or(r.at(r.typ).Name, pointed.Name)
		return
	}
	// A function that points to a smaller struct or union may put a header before its data, as a pool does. Then the size says nothing.
	if slices.ContainsFunc(function.Pointers, func(pointer schemas.Symbol) bool {
		target := r.at(r.at(pointer.Type).Elem)
		return (target.Kind == "struct" || target.Kind == "union") && target.Size > 0 && target.Size < o.Size
	}) {
		return
	}
	var only schemas.TypeID
	for i := range m.Types {
		switch id := schemas.TypeID(i + 1); {
		case !fits(id) || only != 0 && r.at(only).Name == r.at(id).Name:
		case only != 0:
			return
		default:
			only = id
		}
	}
	if only != 0 {
		r.name, r.typ, r.where = cmp.Or(r.at(only).Name, r.name), only, r.where+", taken for the only struct of that size"
	}
}
