package symbols

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A sample is what a fixture printed about one of its frames.
type sample struct {
	Label string
	TLS   uint64
	Frame StackFrame
	Notes map[string]struct{ Address, Size uint64 }
}

// A fixture is a program that was built, run and opened.
type fixture struct {
	*Module
	path    string
	samples map[string]sample
}

const sanitizers = "-fsanitize=address,undefined"

// build compiles the files in testdata with a command such as "gcc -O2".
func build(t testing.TB, command string, files ...string) fixture {
	t.Helper()
	f := fixture{path: filepath.Join(t.TempDir(), "server"), samples: map[string]sample{}}
	words := strings.Fields(command)
	args := append([]string{"-g", "-fno-omit-frame-pointer", "-o", f.path}, words[1:]...)
	compile := exec.Command(words[0], append(append(args, files...), "-x", "c", "capture.c")...)
	compile.Dir = "testdata"
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", compile, err, out)
	}
	var stderr bytes.Buffer
	run := exec.Command(f.path)
	// Older sanitizers crash at random under 32 bits of address randomisation.
	if strings.Contains(command, sanitizers) && exec.Command("setarch", "-R", "true").Run() == nil {
		run = exec.Command("setarch", "-R", f.path)
	}
	run.Env = []string{"ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0"}
	run.Stderr = &stderr
	out, err := run.Output()
	if err != nil {
		t.Fatalf("run the fixture: %v\n%s", err, &stderr)
	}
	for line := range bytes.Lines(out) {
		var s sample
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		f.samples[s.Label] = s
	}
	f.Module, err = Open(f.path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

// eachBuild runs test on the files as built by each command.
func eachBuild(t *testing.T, commands, files []string, test func(*testing.T, fixture)) {
	t.Parallel()
	for _, command := range commands {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			test(t, build(t, command, files...))
		})
	}
}

func TestC(t *testing.T) {
	commands := []string{
		"gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4 -no-pie -gz", "gcc -O2 -flto", "gcc -O0 " + sanitizers, "gcc -O2 " + sanitizers,
		"clang -O0 -gdwarf-4", "clang -O2", "clang -O0 " + sanitizers, "clang -O2 " + sanitizers,
	}
	eachBuild(t, commands, []string{"server.c"}, func(t *testing.T, f fixture) {
		t.Run("stack objects", f.checkStackObjects)
		t.Run("whole frames", f.checkWholeFrames)
		t.Run("frames", f.checkFrames)
		t.Run("variables", f.checkVariables)
		t.Run("description", f.checkDescription)
	})
}
