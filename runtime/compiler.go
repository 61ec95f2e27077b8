package runtime

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A compiler is the command of the real compiler driver behind the wrapper. It may have several words, as in "ccache gcc".
type compiler []string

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
	words := strings.Fields(os.Getenv(variable))
	if len(words) == 0 {
		return firstReal(candidates, nil,
			fmt.Errorf("no compiler found (tried %s): install gcc or clang, or name one in %s", strings.Join(candidates, ", "), variable))
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil, fmt.Errorf("%s names a compiler that cannot be run: %w", variable, err)
	}
	return firstReal(words[:1], words[1:], fmt.Errorf("%s leads back to statewalk: it must name the real compiler, such as /usr/bin/gcc", variable))
}

// firstReal goes along PATH for each name in turn, past whatever would call statewalk again.
// If there is nothing else, it returns notFound.
func firstReal(names, args []string, notFound error) (compiler, error) {
	for _, name := range names {
		for _, path := range programsNamed(name) {
			cc := append(compiler{path}, args...)
			if back, err := cc.leadsBack(); err != nil || !back {
				return cc, err
			}
		}
	}
	return nil, notFound
}

// programsNamed is exec.LookPath for all matches.
func programsNamed(name string) []string {
	places := []string{name}
	if !strings.Contains(name, "/") {
		places = nil
		for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
			if filepath.IsAbs(folder) {
				places = append(places, filepath.Join(folder, name))
			}
		}
	}
	var programs []string
	for _, place := range places {
		path, err := filepath.Abs(place)
		if _, unfit := exec.LookPath(path); err == nil && unfit == nil {
			programs = append(programs, path)
		}
	}
	return programs
}

const (
	// question is an argument that a real compiler ignores, and to which statewalk prints the answer.
	// Unlike a variable, it gets through every script, link or cache that stands for a compiler.
	question, answer = "-DSTATEWALK_ASKS_WHO_COMPILES", "statewalk compiles"
	answerTime       = 30 * time.Second
)

// Answers reports whether args are those with which the wrapper checks that a compiler is not
// statewalk itself. It has then printed the answer, and the program should end.
func Answers(args []string, stdout io.Writer) bool {
	asked := slices.Contains(args, question)
	if asked {
		fmt.Fprintln(stdout, answer)
	}
	return asked
}

func (c compiler) leadsBack() (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	cmd := c.command(ctx, "-dumpversion", question)
	cmd.WaitDelay = time.Second
	// A compiler that fails will say why when it is used.
	out, _ := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return false, fmt.Errorf("%s did not tell its version within %v: name the real compiler in STATEWALK_CC and STATEWALK_CXX", c[0], answerTime)
	}
	return bytes.Contains(out, []byte(answer)), nil
}

// command returns the compiler with more arguments.
func (c compiler) command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, c[0], slices.Concat(c[1:], args)...)
}

// identity changes when the compiler is replaced.
func (c compiler) identity() string {
	id := strings.Join(c, " ")
	for _, word := range c {
		if path, err := exec.LookPath(word); err == nil {
			if info, err := os.Stat(path); err == nil {
				id += fmt.Sprint(" ", info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return id
}

func (c compiler) run(dir string, args ...string) error {
	cmd := c.command(context.Background(), args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", c[0], err, bytes.TrimSpace(out))
	}
	return nil
}

// find returns the path of a library that comes with the compiler or with libc.
func (c compiler) find(library string) (string, error) {
	out, err := c.command(context.Background(), "-print-file-name="+library).Output()
	path := string(bytes.TrimSpace(out))
	if err != nil || path == library {
		return "", fmt.Errorf("%s does not find %s: the runtime needs the development files of glibc and libgcc", c[0], library)
	}
	return filepath.Abs(path)
}
