package dump

import "hash/crc32"

// A portable pointer has pointerTag in its top 16 bits, which no address has and few numbers do. For a
// place in a module, the next 16 stand for the module and the lowest 32 are the address as linked.
const (
	pointerTag uint64 = 0xfff7 << 48
	tagMask    uint64 = 0xffff << 48
)

// Portable returns a word as it would be in any process: a pointer becomes a tagged token, and the stack's canary 0.
func (s *Space) Portable(word uint64) uint64 {
	const lowestAddress = 1 << 16
	switch {
	case word < lowestAddress:
		return word
	case word == s.canary:
		return 0
	}
	if m := s.moduleAt(word); m != nil {
		return pointerTag | moduleBits(m.name) | uint64(uint32(word-m.bias))
	}
	if s.isNear(word) || s.sanitized && inASanHeap(word) {
		return pointerTag
	}
	if IsPointer(word) {
		// Small negative numbers side by side can look like one.
		return word ^ 1<<48
	}
	return word
}

func moduleBits(name uint32) uint64 { return uint64(uint16(name)|1) << 32 }

// IsPointer takes a portable word.
func IsPointer(word uint64) bool { return word&tagMask == pointerTag }

// PointsInto returns the address, as linked, that a portable word has in a module.
func PointsInto(word uint64, module string) (offset uint64, ok bool) {
	return uint64(uint32(word)), word>>32<<32 == pointerTag|moduleBits(crc32.ChecksumIEEE([]byte(module)))
}
