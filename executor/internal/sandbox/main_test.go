package sandbox

import (
	"bytes"
	"encoding/gob"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const (
	// roleVariable tells a re-executed test binary what it is.
	roleVariable = "SANDBOX_TEST_ROLE"
	roleAgent    = "agent"
	roleServer   = "server"
	// self leads to the test binary even where its folder is unreadable.
	self         = "/proc/self/exe"
	ordinaryUser = 65534
)

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == roleServer {
		os.Exit(tryToEscape())
	}
	code := m.Run()
	if code == 0 && role == "" && os.Geteuid() == 0 {
		if err := runAsOrdinaryUser(); err != nil {
			fmt.Printf("FAIL as user %d: %v\n", ordinaryUser, err)
			code = 1
		}
	}
	os.Exit(code)
}

func runAsOrdinaryUser() error {
	cache, err := os.MkdirTemp("/var/cache", "sandbox-test")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	if err := os.Chown(cache, ordinaryUser, ordinaryUser); err != nil {
		return err
	}
	cmd := exec.Command(self, "-test.timeout=5m", "-test.run="+flag.Lookup("test.run").Value.String(),
		fmt.Sprint("-test.v=", testing.Verbose()))
	cmd.Dir, cmd.Env = "/", []string{"XDG_CACHE_HOME=" + cache}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// asAgent calls setup, then runs the calling test again in new namespaces, where
// it calls body instead. It returns that run's output, and "" in that run itself.
func asAgent(t testing.TB, setup func() Config, body func(Config), flags ...string) string {
	t.Helper()
	var c Config
	if os.Getenv(roleVariable) == roleAgent {
		check(t, gob.NewDecoder(os.Stdin).Decode(&c))
		body(c)
		return ""
	}
	c = setup()
	if c.Command == nil {
		c.Command = []string{"/bin/true"}
	}
	c.Readable = append(c.Readable, hostParent(t))
	check(t, c.Prepare())
	var encoded bytes.Buffer
	check(t, gob.NewEncoder(&encoded).Encode(c))

	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	if _, ok := t.(*testing.B); ok {
		flags = append(flags, "-test.run=^$", "-test.bench="+pattern)
	} else {
		flags = append(flags, "-test.run="+pattern)
	}
	cmd := exec.CommandContext(t.Context(), self, append(flags, "-test.v", "-test.timeout=2m")...)
	cmd.Env = []string{roleVariable + "=" + roleAgent, "GORACE=atexit_sleep_ms=0"}
	cmd.Stdin, cmd.SysProcAttr = &encoded, Attr()
	output, err := cmd.CombinedOutput()
	if cmd.Process == nil {
		t.Fatal(Explain(err))
	}
	if err != nil || !bytes.Contains(output, []byte(t.Name())) {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

// inBox is asAgent for a body that needs the sandbox entered.
func inBox(t *testing.T, setup func() Config, body func(*Box, Config)) {
	t.Helper()
	asAgent(t, setup, func(c Config) { body(enter(t, c), c) })
}

func enter(t testing.TB, c Config) *Box {
	t.Helper()
	b, err := Enter(c)
	check(t, err)
	return b
}

// folderIn returns a new folder in parent, which is removed when the test ends.
func folderIn(t testing.TB, parent string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "sandbox-test") //nolint:usetesting // the place matters
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	dir, err = filepath.EvalSymlinks(dir)
	check(t, err)
	return dir
}

// hostFolder returns a new folder in a part of the host that the sandbox shows.
func hostFolder(t testing.TB) string {
	t.Helper()
	return folderIn(t, hostParent(t))
}

// hostParent is outside the scratch folders, and so in a home. asAgent makes it readable.
func hostParent(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	check(t, err)
	parent := filepath.Join(cache, "statewalk", "sandbox-test")
	check(t, os.MkdirAll(parent, 0o700))
	return parent
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// put writes a file, and the folders above it.
func put(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

// putProgram writes what passes for an ELF executable, which is never copied unasked.
func putProgram(t testing.TB, path string) {
	t.Helper()
	put(t, path, "\x7fELF")
	check(t, os.Chmod(path, 0o755))
}

// putSparse writes a file that is large only in name.
func putSparse(t testing.TB, path string, size int64) {
	t.Helper()
	put(t, path, "")
	check(t, os.Truncate(path, size))
}

// putMany fills a folder with entries, as links since those are quick to make.
func putMany(t testing.TB, folder string, count int) {
	t.Helper()
	put(t, folder+"/0", "many")
	for i := 1; i < count; i++ {
		check(t, os.Link(folder+"/0", fmt.Sprint(folder, "/", i)))
	}
}

func wantText(t testing.TB, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%q holds %q (%v), want %q", path, got, err, want)
	}
}

func wantAbsent(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(path); !os.IsNotExist(err) {
			t.Errorf("%q is there (%v)", path, err)
		}
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func wantWritable(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := os.WriteFile(path, []byte("written"), 0o644); err != nil {
			t.Error(err)
		}
	}
}

func wantReadOnly(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		wantError(t, os.WriteFile(path, []byte("written"), 0o644), syscall.EROFS.Error())
	}
}

func wantNotice(t testing.TB, b *Box, parts ...string) {
	t.Helper()
	notices := b.Notices()
	if len(notices) != min(len(parts), 1) {
		t.Fatalf("got notices %q, want %q", notices, parts)
	}
	for _, part := range parts {
		if !strings.Contains(notices[0], part) {
			t.Errorf("notice %q lacks %q", notices[0], part)
		}
	}
}
