package capture

import (
	"debug/elf"
	"statewalk/runtime/contract"
	"strings"
)

// Places finds what only the symbol tables can tell the runtime: the globals
// that are too large to dump, and the custom I/O functions.
func (l *Library) Places() (holes, custom contract.Places) {
	add := func(list *contract.Places, place contract.Place) {
		if list.Count < contract.MaxPlaces {
			list.Places[list.Count] = place
			list.Count++
		}
	}
	for _, m := range l.instrumented() {
		f := l.file(&m)
		if f.symbols == nil {
			continue
		}
		for _, global := range f.globals {
			if global.Size > contract.MaxRegion {
				add(&holes, contract.Place{Key: m.key, Offset: global.Offset, Size: global.Size})
			}
		}
		for line := range strings.Lines(section(m.path, contract.CustomSection)) {
			place := contract.Place{Key: m.key}
			name, sends := strings.CutPrefix(strings.TrimSpace(line), contract.CustomSend)
			if sends {
				place.Sends = 1
			}
			for _, place.Offset = range f.symbols.FunctionsNamed(strings.TrimPrefix(name, contract.CustomReceive)) {
				add(&custom, place)
			}
		}
	}
	return holes, custom
}

// section returns the contents of an ELF section, or nothing.
func section(path, name string) string {
	f, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	s := f.Section(name)
	if s == nil {
		return ""
	}
	data, _ := s.Data()
	return string(data)
}
