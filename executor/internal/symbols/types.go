package symbols

import (
	"cmp"
	"debug/dwarf"
)

// A typeSize has 0 bytes where the size is unknown, or varies at run time.
type typeSize struct {
	bytes  uint64
	varies bool
}

// underlying looks through typedefs, qualifiers and declarations. The entry is
// nil for void. An anonymous type takes the name of its nearest typedef.
func (d *debugInfo) underlying(offset dwarf.Offset) (e *dwarf.Entry, name string) {
	for range maxDepth {
		e = d.entry(offset)
		if e == nil {
			break
		}
		name = cmp.Or(attr[string](e, dwarf.AttrName), name)
		switch e.Tag {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
			offset = attr[dwarf.Offset](e, dwarf.AttrType)
			continue
		}
		if !attr[bool](e, dwarf.AttrDeclaration) {
			return e, name
		}
		offset = d.definition(e.Offset)
		if offset == 0 {
			return e, name
		}
	}
	return nil, ""
}

func isPointer(tag dwarf.Tag) bool {
	return tag == dwarf.TagPointerType || tag == dwarf.TagReferenceType || tag == dwarf.TagRvalueReferenceType
}

func isRecord(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType
}

func (d *debugInfo) sizeOf(offset dwarf.Offset, depth int) typeSize {
	e, _ := d.underlying(offset)
	switch {
	case e == nil || depth > maxDepth:
		return typeSize{}
	case isPointer(e.Tag):
		return typeSize{bytes: addressSize}
	case e.Tag != dwarf.TagArrayType:
		return typeSize{bytes: uint64(attr[int64](e, dwarf.AttrByteSize))}
	}
	size := d.sizeOf(attr[dwarf.Offset](e, dwarf.AttrType), depth+1)
	lengths, varies := d.dimensions(e)
	for _, n := range lengths {
		size.bytes *= n
	}
	size.varies = size.varies || varies
	return size
}

// dimensions lists an array's lengths, outermost first, with 0 for one that is open or varies.
func (d *debugInfo) dimensions(array *dwarf.Entry) (lengths []uint64, varies bool) {
	for _, e := range d.children(array) {
		count, bound := e.Val(dwarf.AttrCount), e.Val(dwarf.AttrUpperBound)
		length, ok := count.(int64)
		if last, bounded := bound.(int64); bounded {
			length, ok = last+1, true
		}
		varies = varies || !ok && (count != nil || bound != nil)
		lengths = append(lengths, uint64(length))
	}
	return lengths, varies
}

// definition finds the struct that a declaration names, or 0. C++ compilers
// describe a class in only one unit, even if others have variables of it.
func (d *debugInfo) definition(declaration dwarf.Offset) dwarf.Offset {
	if d.definitions == nil {
		d.definitions = map[dwarf.Offset]dwarf.Offset{}
		index := recordIndex{}
		for _, u := range d.units {
			if u.root.Children {
				index.read(d.inside(u.root), "", 0)
			}
		}
		for _, r := range index {
			for _, offset := range r.declarations {
				if !r.ambiguous {
					d.definitions[offset] = r.definition
				}
			}
		}
	}
	return d.definitions[declaration]
}

// A recordIndex gathers structs, classes and unions by qualified name.
type recordIndex map[string]record

type record struct {
	declarations []dwarf.Offset
	definition   dwarf.Offset
	size         int64
	// ambiguous says that units define the name with different sizes.
	ambiguous bool
}

func (index recordIndex) read(r *dwarf.Reader, prefix string, depth int) {
	for e := next(r); e != nil; e = next(r) {
		if !isRecord(e.Tag) && e.Tag != dwarf.TagNamespace || depth > maxDepth {
			r.SkipChildren()
			continue
		}
		name := attr[string](e, dwarf.AttrName)
		if isRecord(e.Tag) && name != "" {
			index.add(prefix+name, e)
		}
		if e.Children {
			index.read(r, prefix+name+"::", depth+1)
		}
	}
}

func (index recordIndex) add(name string, e *dwarf.Entry) {
	r := index[name]
	switch size := attr[int64](e, dwarf.AttrByteSize); {
	case attr[bool](e, dwarf.AttrDeclaration):
		r.declarations = append(r.declarations, e.Offset)
	case r.definition == 0:
		r.definition, r.size = e.Offset, size
	case size != r.size:
		r.ambiguous = true
	}
	index[name] = r
}
