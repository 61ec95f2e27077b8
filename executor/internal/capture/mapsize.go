package capture

import (
	"debug/elf"
	"math/bits"
	"regexp"
	"slices"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// codePerID is the bytes of code that get one edge ID. A probe and its block take about 40 with gcc -O2,
// and a campaign reaches a small part of them.
const codePerID = 16

var runsOtherCode = regexp.MustCompile(`^(dlm?open|lt_dlopen\w*|g_module_open\w*|apr_dso_load|pam_start|f?exec[lv][pe]{0,2})$`)

// MapSize returns the size of a coverage map for the instrumented modules that are loaded: a power of two from
// contract.MinMapSize to schemas.EdgeSpace, with a byte for each edge ID. A server that may run more code than that
// gets schemas.PlainMapSize at least. So the size follows from the build, and all executors agree on it.
func (l *Library) MapSize() int {
	var code uint64
	least := contract.MinMapSize
	for _, path := range l.Files() {
		size, open := codeOf(path)
		code += size
		if open {
			least = schemas.PlainMapSize
		}
	}
	return max(least, 1<<bits.Len64(min(code/codePerID, schemas.EdgeSpace-1)))
}

// codeOf returns the size of a module's code. open says that there may be more: it can load plug-ins or start programs, or cannot be read.
func codeOf(path string) (size uint64, open bool) {
	f, err := elf.Open(path)
	if err != nil {
		return 0, true
	}
	defer f.Close()
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
			size += segment.Filesz
		}
	}
	symbols, _ := f.DynamicSymbols()
	return size, slices.ContainsFunc(symbols, func(symbol elf.Symbol) bool { return runsOtherCode.MatchString(symbol.Name) })
}
