package runtime

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func dynamicSymbols(path string) ([]elf.Symbol, error) {
	// Opening anything else, such as a pipe, could block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, os.ErrInvalid
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.DynamicSymbols()
}

// sharedLibraries returns the paths at which a link may find the server's own shared libraries:
// those that it names, and those in the folders of -L, of LIBRARY_PATH and of local installations.
func sharedLibraries(args []string) []string {
	var paths, folders, names []string
	args = expandResponseFiles(args)
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if takesValue(arg) && i+1 < len(args) {
			i++
			arg += args[i]
		}
		switch {
		case strings.HasPrefix(arg, "-L"):
			folders = append(folders, arg[len("-L"):])
		case strings.HasPrefix(arg, "-l:"):
			names = append(names, arg[len("-l:"):])
		case strings.HasPrefix(arg, "-l"):
			names = append(names, "lib"+arg[len("-l"):]+".so")
		case !strings.HasPrefix(arg, "-") && filepath.Ext(arg) != ".o":
			paths = append(paths, arg)
		}
	}
	folders = slices.Concat(folders, filepath.SplitList(os.Getenv("LIBRARY_PATH")), []string{"/usr/local/lib"})
	for _, name := range names {
		for _, folder := range folders {
			path := filepath.Join(folder, name)
			if _, err := os.Stat(path); err == nil {
				paths = append(paths, path)
				break
			}
		}
	}
	return paths
}

// takenNames returns what the server's own shared libraries define. An interposer in the program would
// hide such a definition, although it may be a variable, or a function that does something else.
func takenNames(args []string) []string {
	var names []string
	onPaths := listedNames("libc.h", "SWK_PATHS")
	for _, path := range sharedLibraries(args) {
		// What is no shared library defines nothing here, and is for the linker to judge.
		symbols, _ := dynamicSymbols(path)
		has := func(prefix string) bool {
			return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return strings.HasPrefix(s.Name, prefix) })
		}
		// Every name of an instrumented library counts.
		// Another library's read or malloc is libc's with something added, and the interposers call it. But its link or remove
		// is more likely a function on lists, so only names on paths count there. Those of a sanitizer and of libc never do.
		own, system := has("__statewalk_attach"), has("__interceptor_") || has("__libc_start_main")
		for _, s := range symbols {
			if isDefined(s) && (own || !system && slices.Contains(onPaths, s.Name)) {
				names = append(names, s.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
