package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"statewalk/executor"
	"statewalk/internal/tool/inspect"
	"statewalk/runtime"
	"statewalk/schemas"
)

// patience is a time-out that a loaded machine does not reach by chance.
const patience = 20 * time.Second

var builds struct {
	sync.Mutex
	dir  string
	made map[string]string
}

func TestMain(m *testing.M) {
	executor.Main()
	var err error
	builds.dir, err = os.MkdirTemp("", "statewalk-servers")
	if err != nil {
		panic(err)
	}
	builds.made = map[string]string{}
	defer os.RemoveAll(builds.dir)
	m.Run()
}

// A toolchain is a compiler, its flags, and the wrapper's environment.
type toolchain struct {
	compiler, flags string
	send, receive   string
}

var gcc = toolchain{compiler: "gcc", flags: "-O2 -D_FORTIFY_SOURCE=2"}

// build compiles a file of testdata through the wrapper, once.
func (tc toolchain) build(t testing.TB, source string, extra ...string) string {
	t.Helper()
	builds.Lock()
	defer builds.Unlock()
	key := fmt.Sprint(tc, source, extra)
	if path, found := builds.made[key]; found {
		return path
	}
	language := runtime.C
	if strings.HasSuffix(tc.compiler, "++") {
		language = runtime.CXX
	}
	// The wrapper is configured through the environment, which the lock guards.
	settings := map[string]string{
		"STATEWALK_CC": tc.compiler, "STATEWALK_CXX": tc.compiler, "TRACE_CUSTOM_SEND": tc.send, "TRACE_CUSTOM_RECEIVE": tc.receive,
	}
	for name, value := range settings {
		os.Setenv(name, value) //nolint:usetesting // t.Setenv rules out parallel tests.
	}
	path := filepath.Join(builds.dir, fmt.Sprint("server", len(builds.made)))
	args := slices.Concat(strings.Fields(tc.flags), []string{"-o", path, filepath.Join("testdata", source)}, extra)
	command, err := runtime.Command(language, args, os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
	builds.made[key] = path
	return path
}

// lines makes an input of messages separated by |.
func lines(text string) schemas.Input {
	var input schemas.Input
	for line := range strings.SplitSeq(text, "|") {
		input = append(input, []byte(line+"\n"))
	}
	return input
}

func options(t *testing.T, command ...string) executor.Options {
	t.Helper()
	return executor.Options{Command: command, Dir: t.TempDir(), Timeout: patience, Notify: func(s string) { t.Log(s) }}
}

func open(t *testing.T, o executor.Options) *executor.Server {
	t.Helper()
	server, err := executor.Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func replay(t *testing.T, server *executor.Server, text string) *executor.Replay {
	t.Helper()
	r, err := server.Replay(lines(text))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// replies joins the greeting and the replies with |.
func replies(r *executor.Replay) string {
	var all []string
	for _, reply := range r.Execution.Replies {
		all = append(all, strings.TrimSuffix(string(reply), "\n"))
	}
	return strings.Join(all, "|")
}

func inspectAll(t *testing.T, o executor.Options, texts ...string) *inspect.Report {
	t.Helper()
	return inspectBy(t, schemas.MethodLearned, o, texts...)
}

func inspectBy(t *testing.T, method string, o executor.Options, texts ...string) *inspect.Report {
	t.Helper()
	var inputs []schemas.Seed
	for i, text := range texts {
		inputs = append(inputs, schemas.Seed{Name: fmt.Sprint(i), Input: lines(text)})
	}
	report, err := inspect.Run(t.Context(), o, inputs, nil, schemas.CalibrationRuns, method)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func writeFile(t *testing.T, path string, contents []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, contents, 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantStates(t *testing.T, result *inspect.Result, want ...schemas.StateID) {
	t.Helper()
	if !slices.Equal(result.States, want) {
		t.Errorf("states of %q are %v, want %v", result.Input, result.States, want)
	}
}

func wantCrash(t *testing.T, r *executor.Replay, title string) {
	t.Helper()
	if r.Finding == nil || r.Finding.Outcome != schemas.OutcomeCrash || !strings.HasPrefix(r.Finding.Title, title) {
		t.Errorf("%q gave the finding %+v, want a crash %q\n%s", r.Execution.Run.Input, r.Finding, title, r.Output)
	}
}
