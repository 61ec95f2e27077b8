package runtime

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type output int

const (
	outputProgram output = iota
	// outputLibrary gets the stub but not the runtime.
	outputLibrary
	// outputObject is anything that is not fully linked.
	outputObject
)

// An invocation is what the wrapper needs to know of a compiler's arguments.
type invocation struct {
	hasInput        bool
	output          output
	sanitized       bool
	staticSanitizer bool
	// scripted is set if the linker gets a script, which may hide symbols or give them versions.
	scripted bool
}

// scriptPattern matches a version script, a linker script, which can hold one, and the linker's own response files.
var scriptPattern = regexp.MustCompile(`(^|^-Wl,|^-Wl,.*,|^--for-linker=)(--?(version-|default-)?script|-d?T)|^-Wl(,.*)?,@|^[^-].*\.(lds?|map|ver)$`)

// takeValues are the options whose value is the next argument.
var takeValues = []string{
	"-o", "-x", "-I", "-L", "-D", "-U", "-B", "-T", "-u", "-e", "-z", "-MF", "-MT", "-MQ", "-MJ",
	"-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-iprefix", "-isysroot", "--sysroot",
	"-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang", "-mllvm", "-target", "--param", "-aux-info",
}

// joinValues expands response files, and joins each option to its value, so that no value is taken for a file or an option.
func joinValues(args []string) (joined []string) {
	args = expandResponseFiles(args)
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if slices.Contains(takeValues, arg) && i+1 < len(args) {
			i++
			arg += args[i]
		}
		joined = append(joined, arg)
	}
	return joined
}

func isHeader(file, language string) bool {
	if language != "" && language != "none" {
		return strings.HasSuffix(language, "-header")
	}
	return slices.Contains([]string{".h", ".hh", ".hpp", ".hxx"}, filepath.Ext(file))
}

func parseInvocation(args []string) invocation {
	call := invocation{scripted: slices.ContainsFunc(expandResponseFiles(args), scriptPattern.MatchString)}
	var language string
	linksFile := false
	for _, arg := range joinValues(args) {
		switch {
		case strings.HasPrefix(arg, "-x"):
			language = arg[2:]
		case slices.Contains([]string{"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only", "-Wl,-r"}, arg):
			call.output = outputObject
		case slices.Contains([]string{"-shared", "--shared", "-nostdlib", "-nostartfiles"}, arg):
			call.output = max(call.output, outputLibrary)
		case strings.HasPrefix(arg, "-fsanitize="):
			call.sanitized = true
		case arg == "-fno-sanitize=all":
			call.sanitized = false
		case arg == "-static-libasan" || arg == "-static-libubsan":
			call.staticSanitizer = true
		case strings.HasPrefix(arg, "-l") || strings.HasPrefix(arg, "-Wl,"):
			// A whole program can come from archives that are named this way.
			call.hasInput, linksFile = true, true
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			call.hasInput = true
			linksFile = linksFile || !isHeader(arg, language)
		}
	}
	if !linksFile {
		call.output = outputObject
	}
	return call
}

// expandResponseFiles replaces @file by its words. Quoting only matters inside file names, which the wrapper does not
// look at. Each name is read once, so files that name each other cost no more than their size.
func expandResponseFiles(args []string) []string {
	var out []string
	read := map[string]bool{}
	var expand func(args []string)
	expand = func(args []string) {
		for _, arg := range args {
			name, found := strings.CutPrefix(arg, "@")
			if !found {
				out = append(out, arg)
				continue
			}
			if read[name] {
				continue
			}
			text, err := os.ReadFile(name)
			if err != nil {
				out = append(out, arg)
				continue
			}
			read[name] = true
			expand(strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(string(text))))
		}
	}
	expand(args)
	return out
}

// sharedLibraries returns the paths at which a link may find the server's own shared libraries:
// those that it names, and those in the folders of -L, of LIBRARY_PATH and of local installations.
func sharedLibraries(args []string) []string {
	var paths, folders, names []string
	for _, arg := range joinValues(args) {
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
