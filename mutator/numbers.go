package mutator

// maxDelta is the most that arithmetic adds or subtracts, as in AFL.
const maxDelta = 35

// interesting returns the values that tend to sit at the edge of a check on an
// integer of width bytes: AFL's choice of limits, their neighbours and common sizes.
func interesting(width int) []int32 {
	values := []int32{
		-128, -1, 0, 1, 16, 32, 64, 100, 127,
		-32768, -129, 128, 255, 256, 512, 1000, 1024, 4096, 32767,
		-2147483648, -100663046, -32769, 32768, 65535, 65536, 100663045, 2147483647,
	}
	switch width {
	case 1:
		return values[:9]
	case 2:
		return values[:19]
	default:
		return values
	}
}

// load reads word, of up to four bytes, as an integer.
func load(word []byte, bigEndian bool) uint32 {
	var value uint32
	for i, b := range word {
		value |= uint32(b) << shift(i, len(word), bigEndian)
	}
	return value
}

// store writes as many of value's low bytes as word holds.
func store(word []byte, bigEndian bool, value uint32) {
	for i := range word {
		word[i] = byte(value >> shift(i, len(word), bigEndian))
	}
}

func add(word []byte, bigEndian bool, delta int) {
	store(word, bigEndian, load(word, bigEndian)+uint32(delta))
}

func shift(index, width int, bigEndian bool) int {
	if bigEndian {
		return 8 * (width - 1 - index)
	}
	return 8 * index
}
