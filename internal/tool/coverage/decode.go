package coverage

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// A flow is where control goes after an instruction.
type flow uint8

const (
	flowOn flow = iota
	flowCall
	flowJump
	// flowBranch is a conditional jump.
	flowBranch
	// flowComputed is a jump to an address in a register or in memory.
	flowComputed
	flowReturn
	flowTrap
)

// A transfer is an instruction after which control may not simply go on.
type transfer struct {
	// target is that of a direct jump or call, the slot of one through the GOT,
	// or the jump table of a computed jump. It is 0 if unknown.
	at, target uint64
	size       uint8
	flow       flow
	// absolute says that the jump table holds addresses, not distances from itself.
	absolute bool
}

func (t transfer) end() uint64 { return t.at + uint64(t.size) }

// A decoder reads the parts of one function in turn.
type decoder struct {
	transfers []transfer
	// data are the addresses that the function takes, among them those of its jump tables.
	data []uint64

	// loaded is the address that each register was last given.
	loaded map[x86asm.Reg]uint64
	// sum is the last addition of two registers, and indexed the last table of addresses that was read.
	sum     [2]x86asm.Reg
	indexed uint64
}

// read decodes code that is linked at the address at. Compilers put no data among x86-64 instructions.
func (d *decoder) read(code []byte, at uint64) error {
	for len(code) > 0 {
		inst, ok := decode(code)
		if !ok {
			return fmt.Errorf("unknown instruction at %#x", at)
		}
		t := transfer{at: at, size: uint8(inst.Len), flow: flowOf(&inst)}
		if t.flow == flowOn {
			d.follow(&inst, t.end())
		} else {
			d.aim(&t, &inst)
			d.transfers = append(d.transfers, t)
		}
		code, at = code[inst.Len:], t.end()
	}
	return nil
}

// follow notes the instructions with which compilers look into a jump table.
func (d *decoder) follow(inst *x86asm.Inst, end uint64) {
	to, _ := inst.Args[0].(x86asm.Reg)
	switch from := inst.Args[1].(type) {
	case x86asm.Reg:
		if inst.Op == x86asm.ADD {
			d.sum = [2]x86asm.Reg{to, from}
		}
	case x86asm.Mem:
		if inst.Op == x86asm.LEA && from.Base == x86asm.RIP {
			if d.loaded == nil {
				d.loaded = map[x86asm.Reg]uint64{}
			}
			d.loaded[to] = displace(end, from)
			d.data = append(d.data, d.loaded[to])
		} else if inst.Op == x86asm.MOV {
			d.index(from)
		}
	}
}

func (d *decoder) index(operand x86asm.Mem) {
	if operand.Base == 0 && operand.Scale == addressSize {
		d.indexed = displace(0, operand)
		d.data = append(d.data, d.indexed)
	}
}

func (d *decoder) aim(t *transfer, inst *x86asm.Inst) {
	switch operand := inst.Args[0].(type) {
	case x86asm.Rel:
		t.target = t.end() + uint64(operand)
	case x86asm.Mem:
		d.index(operand)
		if operand.Base == x86asm.RIP {
			t.target = displace(t.end(), operand)
		} else if t.flow == flowComputed {
			t.target, t.absolute = d.indexed, true
		}
	case x86asm.Reg:
		if t.flow == flowComputed && d.indexed != 0 {
			t.target, t.absolute = d.indexed, true
		} else if t.flow == flowComputed && d.sum[0] == operand {
			t.target = d.loaded[d.sum[1]]
		}
	}
	d.sum, d.indexed = [2]x86asm.Reg{}, 0
}

func displace(base uint64, operand x86asm.Mem) uint64 { return base + uint64(int32(operand.Disp)) }

func flowOf(inst *x86asm.Inst) flow {
	_, relative := inst.Args[0].(x86asm.Rel)
	switch inst.Op {
	case x86asm.CALL:
		return flowCall
	case x86asm.JMP:
		if operand, ok := inst.Args[0].(x86asm.Mem); relative || ok && operand.Base == x86asm.RIP {
			return flowJump
		}
		return flowComputed
	case x86asm.RET:
		return flowReturn
	case x86asm.UD1, x86asm.UD2, x86asm.HLT:
		return flowTrap
	}
	if relative {
		return flowBranch
	}
	return flowOn
}

// decode gives only the length of an instruction from a vector or other recent extension.
func decode(code []byte) (x86asm.Inst, bool) {
	if size := extensionSize(code); size > 0 {
		return x86asm.Inst{Len: size}, size <= len(code)
	}
	inst, err := x86asm.Decode(code, 64)
	return inst, err == nil && inst.Op != 0
}

// extensionSize measures the instructions of the opcode spaces in which new ones keep appearing, and which x86asm knows
// only in part. None transfers control. It is 0 for all others.
func extensionSize(code []byte) int {
	const legacyPrefixes, longest = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", 15
	var padded [2 * longest]byte
	copy(padded[:longest], code)
	rest := padded[:]
	for strings.IndexByte(legacyPrefixes, rest[0]) >= 0 || rest[0]&0xf0 == 0x40 {
		rest = rest[1:]
	}
	var space byte
	switch {
	case rest[0] == 0xc5:
		space, rest = 1, rest[2:]
	case rest[0] == 0xc4:
		space, rest = rest[1]&0x1f, rest[3:]
	case rest[0] == 0x62:
		space, rest = rest[1]&7, rest[4:]
	case rest[0] != 0x0f:
		return 0
	case rest[1] == 0x38:
		space, rest = 2, rest[2:]
	case rest[1] == 0x3a:
		space, rest = 3, rest[2:]
	case slices.Contains([]byte{0x01, 0x0d, 0x18, 0x1c, 0x1e, 0xae, 0xc7}, rest[1]): // endbr64, prefetches, fences, rdseed
		space, rest = 1, rest[1:]
	default:
		return 0
	}
	opcode, size := rest[0], len(padded)-len(rest)+1
	if space == 1 && opcode == 0x77 { // vzeroupper
		return size
	}
	if space == 3 || space == 1 && slices.Contains([]byte{0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6}, opcode) {
		size++ // An immediate byte.
	}
	return size + operandSize(rest[1], rest[2])
}

// operandSize counts a ModRM byte, and the SIB byte and displacement that it calls for.
func operandSize(modrm, sib byte) int {
	mode, base, size := modrm>>6, modrm&7, 1
	if mode != 3 && base == 4 {
		base, size = sib&7, 2
	}
	switch {
	case mode == 1:
		return size + 1
	case mode == 2, mode == 0 && base == 5:
		return size + 4
	}
	return size
}
