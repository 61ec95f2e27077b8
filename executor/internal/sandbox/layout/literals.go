package layout

import (
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// pathEnds are the characters that may follow a path in a text. All but the first three can also be part of one.
	pathEnds = "\x00\n\r \t\"'`,;:=#|&()<>[]{}"
	// maxReadings is how many of those ends are tried for one path.
	maxReadings = 6
	// maxWords bounds the relative paths taken from one text.
	maxWords = 500
	// maxProgramBytes bounds what is searched of a program.
	maxProgramBytes = 64 << 20
)

// readings returns the paths that may be meant at the start of text.
func readings(text string) []string {
	text = text[:min(len(text), unix.PathMax)]
	var paths []string
	for end := 0; len(paths) < maxReadings; end++ {
		n := strings.IndexAny(text[end:], pathEnds)
		if n < 0 {
			return append(paths, text)
		}
		end += n
		paths = append(paths, text[:end])
		if strings.IndexByte(pathEnds[:3], text[end]) >= 0 {
			break
		}
	}
	return paths
}

// scratchPaths returns the paths in text that lead into a scratch folder,
// whatever comes before them, as in -c/tmp/x or file:///tmp/x.
func scratchPaths(text string) []string {
	var paths []string
	for _, name := range scratchNames() {
		for rest := text; len(paths) < maxLookups; rest = rest[1:] {
			at := strings.Index(rest, name+"/")
			if at < 0 {
				break
			}
			rest = rest[at:]
			paths = append(paths, readings(rest)...)
		}
	}
	return paths
}

// absolutePaths returns scratchPaths, and the words of text that start with a slash.
func absolutePaths(text string) []string {
	paths := scratchPaths(text)
	for _, word := range split(text) {
		// Two slashes start a comment or a URL's host.
		if len(word) > 1 && word[0] == '/' && word[1] != '/' {
			paths = append(paths, word)
		}
	}
	return paths
}

// Words returns the words outside comment lines, any of which may name a file.
func Words(text string) []string {
	var paths []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			paths = append(paths, split(line)...)
		}
	}
	return paths[:min(len(paths), maxWords)]
}

func split(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(pathEnds, r) })
}

// searchProgram returns what find finds in the ELF file at path, and nothing for another file.
func searchProgram(path string, find func(f *elf.File, path string) []string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	return find(f, path)
}

// loaderPaths returns where an ELF program or library looks for libraries, those
// that it names by a path, and its loader.
func loaderPaths(f *elf.File, path string) (paths []string) {
	origin := strings.NewReplacer("${ORIGIN}", filepath.Dir(path), "$ORIGIN", filepath.Dir(path))
	for _, tag := range []elf.DynTag{elf.DT_RUNPATH, elf.DT_RPATH, elf.DT_NEEDED} {
		lists, _ := f.DynString(tag) // a static program has none
		for _, list := range lists {
			if tag != elf.DT_NEEDED || strings.Contains(list, "/") {
				paths = append(paths, filepath.SplitList(origin.Replace(list))...)
			}
		}
	}
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(io.LimitReader(segment.Open(), unix.PathMax)) // what is cut short leads nowhere
			paths = append(paths, strings.TrimRight(string(loader), "\x00"))
		}
	}
	return paths
}

// programLiterals returns the scratch paths among an ELF program's strings. Debug
// information is not searched: it names the build folder, which the program does not need.
func programLiterals(f *elf.File, _ string) (literals []string) {
	left := int64(maxProgramBytes)
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_LOAD {
			var data strings.Builder
			data.Grow(int(min(segment.Filesz, uint64(left))))
			n, _ := io.CopyN(&data, segment.Open(), left) // ends early, at the segment's end
			left -= n
			literals = append(literals, scratchPaths(data.String())...)
		}
	}
	return literals
}
