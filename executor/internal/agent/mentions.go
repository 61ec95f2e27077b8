package agent

import (
	"bytes"
	"debug/elf"
	"slices"
)

// mentions reports whether the server's own modules have one of the words in a symbol's name or in a constant.
func (s *server) mentions(words ...string) bool {
	return slices.ContainsFunc(s.library.Files(), func(path string) bool {
		file, err := elf.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		return slices.ContainsFunc(file.Sections, func(section *elf.Section) bool {
			if section.Type != elf.SHT_STRTAB && section.Name != ".rodata" {
				return false
			}
			data, _ := section.Data() // What cannot be read mentions nothing.
			return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(data, []byte(word)) })
		})
	})
}
