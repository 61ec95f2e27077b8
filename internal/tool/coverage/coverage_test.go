package coverage

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"statewalk/executor"
	"statewalk/internal/seeds"
	"statewalk/runtime"
	"statewalk/schemas"
)

func TestMain(m *testing.M) {
	executor.Main()
	os.Exit(m.Run())
}

func messages() []string { return []string{"a", "c", "f", "x12", "#"} }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, dir string, command ...string) []byte {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return out
}

// scratch is a folder with a copy of testdata.
func scratch(t testing.TB) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	return dir
}

// compile runs a command such as "gcc -O2 a.c" as `statewalk cc` would.
func compile(t testing.TB, dir, command string) {
	t.Helper()
	words := strings.Fields(command)
	t.Setenv("STATEWALK_CC", strings.NewReplacer("clang++", "clang", "g++", "gcc").Replace(words[0]))
	wrapped, err := runtime.Command(runtime.C, words[1:], io.Discard)
	must(t, err)
	run(t, dir, append(words[:1], wrapped[1:]...)...)
}

// options make an input of each message, for the program dir/a.out.
func options(t *testing.T, dir string, messages ...string) Options {
	o := Options{
		Server:   executor.Options{Command: []string{"./a.out"}, Dir: dir, Timeout: time.Minute, Notify: func(string) {}},
		Progress: func(int, int) {},
	}
	for i, message := range messages {
		o.Paths = append(o.Paths, filepath.Join(dir, fmt.Sprint("input", i)))
		must(t, os.WriteFile(o.Paths[i], seeds.Encode(schemas.Input{[]byte(message)}), 0o644))
	}
	return o
}

func measure(t *testing.T, o Options) *Report {
	t.Helper()
	report, err := Measure(t.Context(), o)
	must(t, err)
	return report
}

func (r *Report) file(t *testing.T, name string) *File {
	t.Helper()
	i := slices.IndexFunc(r.Files, func(f *File) bool { return filepath.Base(f.Path) == name })
	if i < 0 {
		t.Fatalf("%s is missing from the report", name)
	}
	return r.Files[i]
}

func (f *File) counts() map[int]int32 {
	counts := map[int]int32{}
	for _, line := range f.lines {
		counts[line.line] = line.inputs
	}
	return counts
}

func (f *File) branchesOn(line int) string {
	var s Share
	for _, b := range f.branches {
		for _, inputs := range b.arms {
			if b.line == line {
				s.add(inputs)
			}
		}
	}
	return fmt.Sprintf("%d/%d", s.Covered, s.Total)
}

// checkComments compares a file's coverage with what its comments say. An optimiser
// may drop a line or change its branches, but must not make it seem the opposite.
func (f *File) checkComments(t *testing.T, optimised bool) {
	t.Helper()
	source, err := os.ReadFile(f.Path)
	must(t, err)
	comment, counts := regexp.MustCompile(`// (ran|missed) ?(\d+/\d+)?$`), f.counts()
	var expected, present int
	for i, line := range strings.Split(string(source), "\n") {
		want := comment.FindStringSubmatch(line)
		if want == nil {
			continue
		}
		inputs, found := counts[i+1]
		expected++
		if found {
			present++
		}
		if found && (inputs > 0) != (want[1] == "ran") || !found && !optimised {
			t.Errorf("line %d is listed: %t, with %d inputs: %s", i+1, found, inputs, line)
		}
		if got := f.branchesOn(i + 1); want[2] != "" && got != want[2] && !optimised {
			t.Errorf("line %d has the branches %s: %s", i+1, got, line)
		}
	}
	if present == 0 || 4*present < 3*expected {
		t.Errorf("%s: %d of %d lines with a comment are listed", f.Path, present, expected)
	}
}

func (f *File) checkFunctions(t *testing.T, want map[string]int32) {
	t.Helper()
	for name, inputs := range want {
		if !slices.ContainsFunc(f.functions, func(c count) bool { return strings.Contains(c.name, name) && c.inputs == inputs }) {
			t.Errorf("want %s with %d inputs among %v", name, inputs, f.functions)
		}
	}
}

// gcov says which lines of flow.c have code, and whether each ran.
func gcov(t *testing.T) map[int]bool {
	dir := scratch(t)
	run(t, dir, "gcc", "--coverage", "server.c", "flow.c")
	run(t, dir, append([]string{"./a.out"}, messages()...)...)
	data, err := filepath.Glob(filepath.Join(dir, "*flow.gcda"))
	must(t, err)
	var report struct {
		Files []struct {
			Lines []struct {
				Number int `json:"line_number"`
				Count  int
			}
		}
	}
	must(t, json.Unmarshal(run(t, dir, "gcov", "--json-format", "--stdout", data[0]), &report))
	ran := map[int]bool{}
	for _, line := range report.Files[0].Lines {
		ran[line.Number] = line.Count > 0
	}
	return ran
}

func TestC(t *testing.T) {
	ran := gcov(t)
	for _, command := range []string{
		"gcc -O0", "gcc -O0 -gdwarf-4 -fno-pie -no-pie -fcf-protection", "gcc -O0 -fsanitize=address,undefined",
		"gcc -O2 -fno-plt -gz", "gcc -O2 -flto -fsanitize=address",
		"clang -O0", "clang -O0 -gdwarf-4 -fno-pie -no-pie -fsanitize=address,undefined", "clang -O2",
	} {
		t.Run(command, func(t *testing.T) {
			dir, optimised := scratch(t), strings.Contains(command, "-O2")
			compile(t, dir, command+" server.c flow.c")
			report := measure(t, options(t, dir, messages()...))
			report.file(t, "server.c").checkComments(t, optimised)
			flow := report.file(t, "flow.c")
			flow.checkComments(t, optimised)
			flow.checkFunctions(t, map[string]int32{"handle": 5, "twice": 5, "number": 1, "give_up": 0})
			if optimised {
				return
			}
			counts := flow.counts()
			for line, want := range ran {
				// gcov also counts labels, which have no code.
				if inputs, found := counts[line]; found && (inputs > 0) != want {
					t.Errorf("line %d has %d inputs, but gcov says that it ran: %t", line, inputs, want)
				}
			}
			if flow.Branches.Covered != 13 || flow.Branches.Total < 21 || flow.Branches.Total > 23 {
				t.Errorf("got the branches %v, want those of the source alone: 13 of 21, and perhaps the computed goto", flow.branches)
			}
		})
	}
}

func TestExceptionsAndTemplates(t *testing.T) {
	for _, command := range []string{"g++ -O0", "g++ -O2", "clang++ -O0"} {
		t.Run(command, func(t *testing.T) {
			dir := scratch(t)
			compile(t, dir, command+" -x c++ server.c objects.cc")
			report := measure(t, options(t, dir, messages()...))
			objects := report.file(t, "objects.cc")
			objects.checkComments(t, strings.Contains(command, "-O2"))
			objects.checkFunctions(t, map[string]int32{"check": 5, "Guard": 5})
			if len(report.Files) != 2 {
				t.Errorf("got %d files, want none of the system's", len(report.Files))
			}
		})
	}
}

func TestCrashesHangsAndLateLibrariesCount(t *testing.T) {
	dir := scratch(t)
	compile(t, dir, "gcc server.c fates.c")
	compile(t, dir, "gcc -shared -fPIC flow.c -o plugin.so")
	o := options(t, dir, "crash", "hang", "load")
	o.Server.Timeout = time.Second / 2
	report := measure(t, o)
	if report.Inputs != 3 || report.Crashes != 1 || report.Hangs != 1 {
		t.Errorf("got %+v, want 3 inputs, a crash and a hang", report)
	}
	report.file(t, "fates.c").checkComments(t, false)
	report.file(t, "flow.c").checkFunctions(t, map[string]int32{"dense": 1, "number": 0})
}

func TestManyInputsAreForked(t *testing.T) {
	dir := scratch(t)
	compile(t, dir, "gcc server.c flow.c")
	const repeats = fewInputs/5 + 1
	report := measure(t, options(t, dir, slices.Repeat(messages(), repeats)...))
	server, flow := report.file(t, "server.c"), report.file(t, "flow.c")
	server.checkComments(t, false)
	flow.checkComments(t, false)
	flow.checkFunctions(t, map[string]int32{"handle": 5 * repeats, "number": repeats})
	if starts := server.functions[0].inputs; starts > 2 {
		t.Errorf("the server was started for %d inputs, want once cold and once to be forked", starts)
	}
}
