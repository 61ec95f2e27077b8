package symbols

import "debug/elf"

// An expression is a DWARF location description.
type expression []byte

// The operations that compilers use to place an object in memory.
const (
	opAddr              = 0x03
	opDeref             = 0x06
	opConst1u           = 0x08
	opConst4u           = 0x0c
	opConst8u           = 0x0e
	opConst8s           = 0x0f
	opConstu            = 0x10
	opConsts            = 0x11
	opAnd               = 0x1a
	opMinus             = 0x1c
	opPlus              = 0x22
	opPlusUconst        = 0x23
	opLit0              = 0x30
	opReg0              = 0x50
	opBreg0             = 0x70
	opFbreg             = 0x91
	opPiece             = 0x93
	opFormTLSAddress    = 0x9b
	opCallFrameCFA      = 0x9c
	opAddrx             = 0xa1
	opGNUPushTLSAddress = 0xe0
	// opFamily is how many operations opLit0, opReg0 and opBreg0 each begin.
	opFamily = 32
)

// An architecture gives the DWARF numbers of the stack and frame pointers.
type architecture struct{ sp, fp uint64 }

func architectureOf(machine elf.Machine) architecture {
	if machine == elf.EM_AARCH64 {
		return architecture{sp: 31, fp: 29}
	}
	return architecture{sp: 7, fp: 6}
}

func inFamily(op, first uint64) bool { return op >= first && op < first+opFamily }

// constantSize is the width of the operand of opConst1u to opConst8s.
func constantSize(op uint64) uint64 { return 1 << ((op - opConst1u) / 2) }

// isOffsetFrom reports whether e is just op with one operand.
func (e expression) isOffsetFrom(op uint64) bool {
	c := cursor{data: e}
	first := c.fixed(1)
	c.sleb()
	return first == op && !c.failed && len(c.data) == 0
}

// isSplit reports whether e ends in opPiece, as one that lists an object's parts does.
func (e expression) isSplit() bool {
	i := len(e) - 2
	if i < 0 {
		return false
	}
	// Every byte of the operand but the last has its top bit set, and so has opPiece.
	for ; i >= 0 && e[i] >= 0x80; i-- {
		if e[i] == opPiece {
			return true
		}
	}
	return false
}

// An evaluator computes addresses in one frame.
type evaluator struct {
	architecture
	frame     *StackFrame
	frameBase expression
}

func (ev evaluator) register(n uint64) (uint64, bool) {
	if n == ev.sp {
		return ev.frame.SP, true
	}
	return ev.frame.Registers[n], ev.frame.Registers[n] != 0
}

func (ev evaluator) base() (uint64, bool) {
	e := ev.frameBase
	if len(e) == 1 && inFamily(uint64(e[0]), opReg0) {
		return ev.register(uint64(e[0]) - opReg0)
	}
	ev.frameBase = nil
	return ev.address(e)
}

// address fails where e needs something unknown or describes no single place in memory.
func (ev evaluator) address(e expression) (uint64, bool) {
	stack := make([]uint64, 0, 8)
	ok := true
	pop := func() uint64 {
		if len(stack) == 0 {
			ok = false
			return 0
		}
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		return top
	}
	c := cursor{data: e}
	for ok && len(c.data) > 0 {
		var value uint64
		switch op := c.fixed(1); {
		case op == opFbreg:
			value, ok = ev.base()
			value += c.sleb()
		case inFamily(op, opBreg0):
			value, ok = ev.register(op - opBreg0)
			value += c.sleb()
		case op == opCallFrameCFA:
			value = ev.frame.CFA
		case op == opDeref:
			if address := pop(); ok {
				value, ok = ev.frame.word(address)
			}
		case op == opPlusUconst:
			value = pop() + c.uleb()
		case op == opPlus:
			value = pop() + pop()
		case op == opMinus:
			value = -pop() + pop()
		case op == opAnd:
			value = pop()
			value &= pop()
		default:
			value, ok = constant(op, &c)
		}
		stack = append(stack, value)
	}
	address := pop()
	return address, ok && !c.failed
}

func constant(op uint64, c *cursor) (uint64, bool) {
	switch {
	case inFamily(op, opLit0):
		return op - opLit0, true
	case op == opConstu:
		return c.uleb(), true
	case op == opConsts:
		return c.sleb(), true
	case op >= opConst1u && op <= opConst8s:
		size := constantSize(op)
		value := c.fixed(size)
		if signed := op%2 == 1; signed {
			unused := 64 - 8*size
			value = uint64(int64(value<<unused) >> unused)
		}
		return value, true
	}
	return 0, false
}
