package capture

import (
	"encoding/binary"
	"sort"

	"statewalk/executor/internal/symbols"
	"statewalk/internal/contract"
	"statewalk/schemas"
)

// A piece is one object of a snapshot. Its contents are still in shared memory.
type piece struct {
	region   schemas.Region
	contents []byte
}

func regionOf(dump contract.Dump) schemas.Region {
	return schemas.Region{
		Object: dump.Object, Storage: schemas.StorageHeap, Address: dump.Address, Size: dump.Size,
		Site: dump.Site, Internal: dump.Internal != 0,
	}
}

// cut divides the runtime's dumps, which are whole segments and frames, into objects. They hold until the next call.
func (l *Library) cut(raw *contract.Snapshot, modules []module) []piece {
	pieces := l.pieces[:0]
	data := raw.Data[:]
	for _, dump := range raw.Dumps[:min(raw.Count, contract.MaxDumps)] {
		storage, extra := schemas.Storage(dump.Storage), uint64(0)
		if storage == schemas.StorageStack {
			extra = 8 * contract.MaxRegisters
		}
		if dump.Size > uint64(len(data)) || dump.Size+extra > uint64(len(data)) {
			break
		}
		contents, registers := data[:dump.Size], data[dump.Size:dump.Size+extra]
		data = data[dump.Size+extra:]

		if storage == schemas.StorageHeap {
			pieces = append(pieces, piece{regionOf(dump), contents})
			continue
		}
		m := moduleAt(modules, dump.Site)
		if m == nil {
			continue
		}
		whole := piece{schemas.Region{Storage: storage, Address: dump.Address, Size: dump.Size, Site: m.Start}, contents}
		switch f := l.file(m); {
		case f.symbols == nil || storage != schemas.StorageStack && !f.symbols.HasSymtab():
			pieces = append(pieces, whole)
		case storage == schemas.StorageStack:
			pieces = appendLocals(pieces, whole, f.symbols, m.Bias, dump.Site, registers)
		case storage == schemas.StorageGlobal:
			pieces = appendVariables(pieces, whole, f.globals, m.Bias)
		case storage == schemas.StorageThreadLocal:
			pieces = appendVariables(pieces, whole, f.threadLocals, dump.Object)
		}
	}
	l.pieces = pieces
	return pieces
}

// part returns the object at address, if all of it lies in p.
func (p piece) part(address, size uint64) (piece, bool) {
	at := address - p.region.Address
	if at > p.region.Size || size > p.region.Size-at {
		return piece{}, false
	}
	p.region.Address, p.region.Size, p.contents = address, size, p.contents[at:at+size]
	return p, true
}

func appendVariables(pieces []piece, whole piece, variables []schemas.Symbol, base uint64) []piece {
	first := sort.Search(len(variables), func(i int) bool { return base+variables[i].Offset >= whole.region.Address })
	for _, variable := range variables[first:] {
		p, inside := whole.part(base+variable.Offset, variable.Size)
		if !inside {
			break
		}
		if p.region.Storage == schemas.StorageGlobal {
			p.region.Site = p.region.Address
		}
		pieces = append(pieces, p)
	}
	return pieces
}

func appendLocals(pieces []piece, whole piece, module *symbols.Module, bias, pc uint64, registers []byte) []piece {
	frame := symbols.StackFrame{
		PC: pc - bias, Bias: bias, Memory: whole.contents,
		SP: whole.region.Address, CFA: whole.region.Address + whole.region.Size,
	}
	for i := range frame.Registers {
		frame.Registers[i] = binary.NativeEndian.Uint64(registers[8*i:])
	}
	for _, object := range module.StackObjects(frame) {
		if p, inside := whole.part(object.Address, object.Size); inside {
			p.region.Name, p.region.Site = object.Name, bias+object.Function
			pieces = append(pieces, p)
		}
	}
	return pieces
}
