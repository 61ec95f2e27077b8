package mutator

// The largest block of each class. Small ones keep inputs fast and mostly
// valid; the rare large ones overrun buffers, whose usual sizes end at 8 KiB.
const (
	smallBlock  = 8
	mediumBlock = 64
	largeBlock  = 640
	hugeBlock   = 9 << 10
)

// blockSize returns a size from 1 to limit.
func (d *draft) blockSize(limit int) int {
	var class int
	switch n := d.below(100); {
	case n < 68:
		class = smallBlock
	case n < 90:
		class = mediumBlock
	case n < 98:
		class = largeBlock
	default:
		class = hugeBlock
	}
	return 1 + d.below(min(class, limit))
}

// span returns the bounds of a block within the message.
func (d *draft) span() (from, to int) {
	size := d.blockSize(len(d.message()))
	from = d.below(len(d.message()) - size + 1)
	return from, from + size
}

// constant repeats a byte: one of the message's, which its parser is known to accept, or any.
func (d *draft) constant(size int) []byte {
	block := d.take(size)
	if d.below(2) == 0 {
		block[0] = pick(d, d.message())
	} else {
		block[0] = byte(d.below(256))
	}
	for i := range block {
		block[i] = block[0]
	}
	return block
}

func (d *draft) insert(block []byte) bool {
	offset := d.below(len(d.message()) + 1)
	return d.setBytes(offset, offset, block)
}

func (d *draft) overwrite(block []byte) bool {
	if len(block) > len(d.message()) {
		return false
	}
	offset := d.below(len(d.message()) - len(block) + 1)
	return d.setBytes(offset, offset+len(block), block)
}

// changeWord lets change work on a copy of a byte, word or double word.
func (d *draft) changeWord(change func(word []byte, bigEndian bool)) bool {
	width := 1 << d.below(3)
	if width > len(d.message()) {
		return false
	}
	offset := d.below(len(d.message()) - width + 1)
	word := d.take(width)
	copy(word, d.message()[offset:])
	change(word, d.below(2) == 1)
	return d.setBytes(offset, offset+width, word)
}

func (d *draft) xorByte(mask int) bool {
	offset := d.below(len(d.message()))
	return d.setBytes(offset, offset+1, []byte{d.message()[offset] ^ byte(mask)})
}

func flipBit(d *draft) bool { return d.xorByte(1 << d.below(8)) }

func setRandomByte(d *draft) bool { return d.xorByte(1 + d.below(255)) }

func setInteresting(d *draft) bool {
	return d.changeWord(func(word []byte, bigEndian bool) {
		store(word, bigEndian, uint32(pick(d, interesting(len(word)))))
	})
}

func subtractValue(d *draft) bool {
	return d.changeWord(func(word []byte, bigEndian bool) { add(word, bigEndian, -1-d.below(maxDelta)) })
}

func addValue(d *draft) bool {
	return d.changeWord(func(word []byte, bigEndian bool) { add(word, bigEndian, 1+d.below(maxDelta)) })
}

func deleteBytes(d *draft) bool {
	from, to := d.span()
	return d.setBytes(from, to, nil)
}

func cloneBytes(d *draft) bool {
	from, to := d.span()
	return d.insert(d.message()[from:to])
}

func insertConstant(d *draft) bool { return d.insert(d.constant(d.blockSize(hugeBlock))) }

func overwriteBytes(d *draft) bool {
	from, to := d.span()
	return d.overwrite(d.message()[from:to])
}

func overwriteConstant(d *draft) bool { return d.overwrite(d.constant(d.blockSize(len(d.message())))) }

// spliceBytes ends the message with the end of another. The cut is at the same
// offset in both half of the time, which keeps fixed layouts aligned.
func spliceBytes(d *draft) bool {
	other := d.framing.body(d.donorMessage())
	cut := d.below(len(d.message()))
	from := cut
	if cut >= len(other) || d.below(2) == 1 {
		from = d.below(len(other))
	}
	return d.setBytes(cut, len(d.message()), other[from:])
}

func overwriteToken(d *draft) bool { return len(d.tokens) > 0 && d.overwrite(pick(d, d.tokens)) }

func insertToken(d *draft) bool { return len(d.tokens) > 0 && d.insert(pick(d, d.tokens)) }

// replaceWord swaps a run of letters and digits for a token, whatever their
// lengths: in text, that is another command or another argument.
func replaceWord(d *draft) bool {
	if len(d.tokens) == 0 {
		return false
	}
	message := d.message()
	// Commands come first, however long their arguments are.
	offset := 0
	if d.below(2) == 1 {
		offset = d.below(len(message))
	}
	from, to := runAround(message, offset, isWordByte)
	return from < to && d.setBytes(from, to, pick(d, d.tokens))
}

func isWordByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_'
}
