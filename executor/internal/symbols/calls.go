package symbols

import (
	"debug/elf"
	"encoding/binary"
	"strings"
)

// Calls reports whether the module's code calls a function whose name has the prefix. That it
// contains one says too little: clang links UBSan's handlers into every program with AddressSanitizer.
func (m *Module) Calls(prefix string) bool {
	return orZero(m.file, func(file *elf.File) bool {
		static, _ := file.Symbols()
		dynamic, _ := file.DynamicSymbols()
		targets := map[uint64]bool{}
		for _, s := range append(static, dynamic...) {
			switch {
			case !strings.HasPrefix(s.Name, prefix):
			case s.Section != elf.SHN_UNDEF:
				targets[s.Value] = true
			case elf.ST_BIND(s.Info) != elf.STB_WEAK:
				return true
			}
		}
		return len(targets) > 0 && callsAny(file, targets)
	})
}

// callsAny searches the code for a direct call to one of the targets. Where it cannot, it assumes that there is one.
func callsAny(file *elf.File, targets map[uint64]bool) bool {
	const call, callSize = 0xe8, 5
	text := file.Section(".text")
	if text == nil || file.Machine != elf.EM_X86_64 {
		return true
	}
	code, _ := text.Data()
	for at := 0; at+callSize <= len(code); at++ {
		if code[at] == call && targets[text.Addr+uint64(at+callSize+int(int32(binary.LittleEndian.Uint32(code[at+1:]))))] {
			return true
		}
	}
	return false
}
