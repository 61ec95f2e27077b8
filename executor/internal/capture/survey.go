package capture

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"math/bits"
	"os"
	"regexp"
	"slices"
	"strings"

	"statewalk/executor/internal/symbols"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// Files lists the instrumented modules that are loaded.
func (l *Library) Files() (paths []string) {
	for _, m := range l.instrumented() {
		paths = append(paths, m.path)
	}
	return paths
}

// Build identifies the instrumented modules that are loaded, by their contents.
func (l *Library) Build() (string, error) {
	hash := sha256.New()
	for _, m := range l.instrumented() {
		f, err := os.Open(m.path)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(hash, f)
		f.Close()
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), nil
}

// Describe returns the symbols of each instrumented module that is loaded.
func (l *Library) Describe() []*schemas.Symbols {
	var all []*schemas.Symbols
	for _, m := range l.instrumented() {
		// Describing reads all debug information, which is not worth keeping.
		opened, err := symbols.Open(m.path)
		if err != nil {
			continue
		}
		described := opened.Describe()
		opened.Close()
		described.Module, described.Path = m.Name, m.path
		all = append(all, described)
	}
	return all
}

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

// AllocatorNotices says which blocks of an allocator in the program get past the heap's interposers.
func (l *Library) AllocatorNotices() []string {
	modules := l.modules()
	if len(modules) == 0 {
		return nil
	}
	program := l.file(&modules[0]).symbols
	if program == nil {
		return nil
	}
	// One of them is the interposer.
	mallocs := program.Definitions("malloc")
	if len(mallocs) < 2 {
		return nil
	}
	var notices []string
	for _, main := range program.Definitions("main") {
		// The linker can lead only calls from other files to the interposers.
		if slices.ContainsFunc(mallocs, func(malloc uint64) bool { return program.CompiledTogether(malloc, main) }) {
			notices = append(notices, "the program's own malloc is compiled together with main (in one file, or by -flto), "+
				"so what that code allocates is not seen as state; compile the allocator apart, or build without it")
		}
	}
	const operatorNew = "_Znwm"
	if len(program.Definitions(operatorNew)) > 0 {
		notices = append(notices, "the program has its own malloc and operator new, and what new allocates without calling malloc "+
			"is not seen as state; build the server without that allocator")
	}
	return notices
}
