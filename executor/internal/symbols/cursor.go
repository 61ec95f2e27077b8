package symbols

import "encoding/binary"

// A cursor reads DWARF's little-endian encodings. Past the end it sets failed and yields zeros.
type cursor struct {
	data   []byte
	failed bool
}

func cursorAt(section []byte, offset uint64) *cursor {
	c := &cursor{data: section}
	c.bytes(offset)
	return c
}

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.data, c.failed = nil, true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// fixed reads an unsigned number of up to 8 bytes.
func (c *cursor) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.bytes(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) uleb() uint64 {
	value, _ := c.leb()
	return value
}

// sleb returns the number in two's complement, ready to be added to an address.
func (c *cursor) sleb() uint64 {
	value, bits := c.leb()
	if bits < 64 && value>>(bits-1) != 0 {
		value -= 1 << bits
	}
	return value
}

func (c *cursor) leb() (value uint64, bits uint) {
	for {
		b := c.fixed(1)
		value |= b & 0x7f << bits
		bits += 7
		if b < 0x80 {
			return value, bits
		}
	}
}
