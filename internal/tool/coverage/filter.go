package coverage

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Filter chooses source files. A pattern is a glob for whole names in a row,
// anywhere in a path: "src/*.c", "vendor". One that starts with /, ./ or ../ matches from the root.
type Filter struct {
	// Include, unless empty, has a pattern for each file to keep. Exclude wins over it.
	Include, Exclude []string
}

// Check reports a malformed pattern.
func (f Filter) Check() error {
	for _, pattern := range slices.Concat(f.Include, f.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("bad pattern %q: write a name or a glob, such as vendor or 'src/*.c'", pattern)
		}
	}
	return nil
}

func (f Filter) keeps(file string) bool {
	fits := func(pattern string) bool { return matches(pattern, file) }
	return !isSystem(file) && !slices.ContainsFunc(f.Exclude, fits) && (len(f.Include) == 0 || slices.ContainsFunc(f.Include, fits))
}

// isSystem recognises the headers of the system and of compilers, wherever those are installed.
func isSystem(file string) bool {
	return slices.ContainsFunc([]string{"usr/include", "/usr/local/include", "include/c++", "lib*/gcc", "lib*/clang/[0-9]*", "<*>"},
		func(pattern string) bool { return matches(pattern, file) })
}

func matches(pattern, file string) bool {
	if first, _, _ := strings.Cut(pattern, "/"); first == "." || first == ".." {
		pattern, _ = filepath.Abs(pattern)
	}
	pattern = strings.TrimSuffix(path.Clean(pattern), "/")
	names, n := strings.Split(file, "/"), strings.Count(pattern, "/")+1
	for ; len(names) >= n; names = names[1:] {
		if found, _ := path.Match(pattern, strings.Join(names[:n], "/")); found {
			return true
		}
	}
	return false
}
