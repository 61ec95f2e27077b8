package places

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"

	"statewalk/analyzer/internal/memdiff"
	"statewalk/schemas"
)

// Value is what counts of a place, given its words.
func Value(p *schemas.Place, words []uint64) uint64 {
	switch p.View {
	case schemas.ViewText:
		hash := fnv.New64a()
		hash.Write(Text(p, words))
		return hash.Sum64()
	case schemas.ViewSet:
		if Bytes(p, words[0]) != Bytes(p, p.Initial[0]) {
			return 1
		}
		return 0
	}
	return Bytes(p, words[0])
}

// Bytes cuts a place out of its word.
func Bytes(p *schemas.Place, word uint64) uint64 {
	return word >> (p.Offset % memdiff.WordSize * 8) & (1<<(p.Width*8) - 1)
}

// Text returns the string at a place.
func Text(p *schemas.Place, words []uint64) []byte {
	var data []byte
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	data = data[p.Offset%memdiff.WordSize:]
	text, _, _ := bytes.Cut(data[:min(len(data), int(p.Width))], []byte{0})
	return text
}
