package symbols

import (
	"debug/dwarf"
	"math"
)

// A location says where a variable is while the pc is in [low, high).
type location struct {
	low, high uint64
	where     expression
}

// The kinds of entry in a DWARF 5 location list.
const (
	listEnd = iota
	listBaseIndex
	listIndexIndex
	listIndexLength
	listOffsets
	listDefault
	listBase
	listStartEnd
	listStartLength
)

const addressSize = 8

// locations decodes a DW_AT_location, which may be nil.
func (d *debugInfo) locations(u *unit, field *dwarf.Field) []location {
	if field == nil {
		return nil
	}
	switch value := field.Val.(type) {
	case []byte:
		if len(value) > 0 {
			return []location{{0, math.MaxUint64, value}}
		}
	case int64:
		if u.version < 5 {
			return d.listV4(u, uint64(value))
		}
		return d.listV5(u, uint64(value))
	case uint64:
		base := uint64(attr[int64](u.root, dwarf.AttrLoclistsBase))
		return d.listV5(u, base+cursorAt(d.loclists, base+value*u.offsetSize).fixed(u.offsetSize))
	}
	return nil
}

func (d *debugInfo) listV4(u *unit, offset uint64) []location {
	var list []location
	base := attr[uint64](u.root, dwarf.AttrLowpc)
	for c := cursorAt(d.loc, offset); ; {
		low, high := c.fixed(addressSize), c.fixed(addressSize)
		switch {
		case c.failed || low == 0 && high == 0:
			return list
		case low == math.MaxUint64:
			base = high
		default:
			list = append(list, location{base + low, base + high, c.bytes(c.fixed(2))})
		}
	}
}

func (d *debugInfo) listV5(u *unit, offset uint64) []location {
	var list []location
	base := attr[uint64](u.root, dwarf.AttrLowpc)
	for c := cursorAt(d.loclists, offset); ; {
		var low, high uint64
		switch c.fixed(1) {
		case listBaseIndex:
			base = d.address(u, c.uleb())
			continue
		case listBase:
			base = c.fixed(addressSize)
			continue
		case listIndexIndex:
			low, high = d.address(u, c.uleb()), d.address(u, c.uleb())
		case listIndexLength:
			low = d.address(u, c.uleb())
			high = low + c.uleb()
		case listOffsets:
			low, high = base+c.uleb(), base+c.uleb()
		case listDefault:
			high = math.MaxUint64
		case listStartEnd:
			low, high = c.fixed(addressSize), c.fixed(addressSize)
		case listStartLength:
			low = c.fixed(addressSize)
			high = low + c.uleb()
		default:
			return list
		}
		list = append(list, location{low, high, c.bytes(c.uleb())})
	}
}

// address looks an index up in the unit's part of .debug_addr.
func (d *debugInfo) address(u *unit, index uint64) uint64 {
	base := uint64(attr[int64](u.root, dwarf.AttrAddrBase))
	return cursorAt(d.addr, base+index*addressSize).fixed(addressSize)
}

// staticPlace recognises the location of a global, static or thread-local
// variable. The offset is 0 for one that the compiler split up or folded away.
func (d *debugInfo) staticPlace(u *unit, where expression) (offset uint64, threadLocal, ok bool) {
	c := cursor{data: where}
	switch op := c.fixed(1); op {
	case opAddr:
		offset = c.fixed(addressSize)
	case opAddrx:
		offset = d.address(u, c.uleb())
	case opConst4u, opConst8u:
		offset = c.fixed(constantSize(op))
		op = c.fixed(1)
		threadLocal = op == opFormTLSAddress || op == opGNUPushTLSAddress
		return offset, threadLocal, threadLocal
	default:
		return 0, false, false
	}
	if len(c.data) > 0 {
		offset = 0
	}
	return offset, false, true
}
