package executor

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/driver"
	compiler "statewalk/runtime"
	"statewalk/schemas"
)

// buildProbed takes the compiler and its flags in one string.
func buildProbed(t *testing.T, toolchain string, extra ...string) string {
	t.Helper()
	words, path := strings.Fields(toolchain), filepath.Join(t.TempDir(), "probed")
	t.Setenv("STATEWALK_CC", words[0])
	command, err := compiler.Command(compiler.C, slices.Concat(words[1:], []string{"-o", path, "testdata/probed.c"}, extra), os.Stderr)
	check(t, err)
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

// checkProbed runs inputs in place before and after the loop has had time to translate the code that they run.
func checkProbed(t *testing.T, translates bool, command ...string) {
	t.Helper()
	server, err := Open(t.Context(), Options{Command: command, Dir: t.TempDir(), Timeout: time.Minute, Reset: schemas.ResetPrefix})
	check(t, err)
	defer server.Close()
	var loop *driver.Loop
	run := func(message string) driver.LoopResult {
		t.Helper()
		result, err := loop.RunOne(schemas.Input{[]byte(message)}, 0)
		if err != nil || result == nil {
			t.Fatalf("%q did not run in place: %v", message, err)
		}
		return *result
	}
	const plain, wildRead, writeToCode = "abcdefabc", "abg", "abh"
	for _, message := range []string{plain, wildRead, writeToCode} {
		order := server.Order(schemas.Input{[]byte(message)})
		order.Replies = true
		forked, err := server.Execute(order)
		check(t, err)
		loop = server.NewLoop(driver.LoopConfig{Known: make([]byte, server.MapSize())})
		before := run(message)
		// These show the loop the same code again, and code beside it.
		for range 5 {
			run("fedcba")
			run(message)
		}
		after := run(message)
		if after.Crashed() != (message != plain) || !after.AgreesWith(forked) || after.Digest != before.Digest {
			t.Errorf("%q gave %+v at first, and then %+v", message, before, after)
		}
		foreign := func(hit schemas.Hit) bool { return !slices.Contains(forked.Coverage, hit) }
		if !slices.Equal(after.News, before.News) || slices.ContainsFunc(after.News, foreign) || message == plain && len(after.News) < 18 {
			t.Errorf("%q covers %x in a fork, %x in place at first, and then %x", message, forked.Coverage, before.News, after.News)
		}
	}
	loop = server.NewLoop(driver.LoopConfig{Known: make([]byte, server.MapSize())})
	for range 5 {
		run(plain)
	}
	if intact, translated := run("?").Finished(), run("!").Finished(); intact == translates || translated != translates {
		t.Errorf("that the code is as it was built is %v, and that its probes are gone is %v", intact, translated)
	}
}

func TestTranslatedCodeDoesAndCoversTheSame(t *testing.T) {
	for _, toolchain := range []string{"gcc -O2", "gcc -O0 -no-pie", "clang -O2 -flto -fuse-ld=lld -no-pie", "gcc -O1 -fsanitize=address"} {
		t.Run(toolchain, func(t *testing.T) { checkProbed(t, true, buildProbed(t, toolchain)) })
	}
	t.Run("a library that calls through the GOT", func(t *testing.T) {
		library := buildProbed(t, "gcc -O2 -DLIBRARY -shared -fPIC -fno-plt -fuse-ld=gold -Wl,--no-undefined,--no-relax")
		checkProbed(t, true, buildProbed(t, "gcc -O2 -DPROGRAM", library))
	})
}

func TestCodeThatCannotBeChangedCoversTheSame(t *testing.T) {
	if _, err := unix.PrctlRetInt(unix.PR_GET_MDWE, 0, 0, 0, 0); errors.Is(err, unix.EINVAL) {
		t.Skip("a process can forbid itself to change code only from Linux 6.3 on")
	}
	checkProbed(t, false, buildProbed(t, "gcc -O2"), "locked")
}
