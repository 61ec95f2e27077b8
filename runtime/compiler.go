package runtime

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A compiler is the real compiler driver behind the wrapper.
type compiler struct {
	// words is the command, which may have several, as in "ccache gcc".
	words []string
}

func findCompiler(language Language) (compiler, error) {
	variable, candidates := "STATEWALK_CC", []string{"cc", "gcc", "clang"}
	if language == CXX {
		variable, candidates = "STATEWALK_CXX", []string{"c++", "g++", "clang++"}
		// Objects from two different compilers would need two sanitizer runtimes.
		if c := os.Getenv("STATEWALK_CC"); strings.Contains(c, "clang") {
			at := strings.LastIndex(c, "clang") + len("clang")
			candidates = slices.Insert(candidates, 0, c[:at]+"++"+c[at:])
		}
	}
	if words := strings.Fields(os.Getenv(variable)); len(words) > 0 {
		path, err := exec.LookPath(words[0])
		if err != nil {
			return compiler{}, fmt.Errorf("%s names a compiler that cannot be run: %w", variable, err)
		}
		if isSelf(path) {
			return compiler{}, fmt.Errorf("%s must name the real compiler, such as gcc or clang, not statewalk", variable)
		}
		return compiler{append([]string{path}, words[1:]...)}, nil
	}
	for _, name := range candidates {
		if path, err := exec.LookPath(name); err == nil && !isSelf(path) {
			return compiler{[]string{path}}, nil
		}
	}
	return compiler{}, fmt.Errorf("no compiler found (tried %s): install gcc or clang, or name one in %s",
		strings.Join(candidates, ", "), variable)
}

func isSelf(path string) bool {
	self, err := os.Stat("/proc/self/exe")
	if err != nil {
		return false
	}
	other, err := os.Stat(path)
	return err == nil && os.SameFile(self, other)
}

func (c compiler) command() []string { return slices.Clone(c.words) }

// identity changes when the compiler is replaced.
func (c compiler) identity() string {
	id := strings.Join(c.words, " ")
	for _, word := range c.words {
		if path, err := exec.LookPath(word); err == nil {
			if info, err := os.Stat(path); err == nil {
				id += fmt.Sprint(" ", info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return id
}

func (c compiler) run(dir string, args ...string) error {
	cmd := exec.Command(c.words[0], slices.Concat(c.words[1:], args)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", c.words[0], err, bytes.TrimSpace(out))
	}
	return nil
}

// find returns the path of a library that comes with the compiler or with libc.
func (c compiler) find(library string) (string, error) {
	out, err := exec.Command(c.words[0], slices.Concat(c.words[1:], []string{"-print-file-name=" + library})...).Output()
	path := string(bytes.TrimSpace(out))
	if err != nil || path == library {
		return "", fmt.Errorf("%s does not find %s: the probes need the development files of glibc and libgcc", c.words[0], library)
	}
	return filepath.Abs(path)
}

func (c compiler) accepts(dir string, flags ...string) bool {
	return c.run(dir, slices.Concat(flags, []string{"-Werror", "-fsyntax-only", "-x", "c", os.DevNull})...) == nil
}
