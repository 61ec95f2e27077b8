package contract

import (
	"fmt"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unsafe"
)

func compile(t *testing.T, compiler, source string, flags ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), compiler, append(flags, "-Wall", "-Wextra", "-fsyntax-only", "-x", "c", "-")...)
	cmd.Stdin = strings.NewReader(source)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestHeaderHoldsCompilersToGosLayout(t *testing.T) {
	source := Header() + fmt.Sprintf("_Static_assert(sizeof(struct swk_shared) == %d && SWK_DESCRIPTOR == %d, \"\");\n",
		unsafe.Sizeof(Shared{}), Descriptor)
	for _, compiler := range []string{"gcc", "clang"} {
		if out, err := compile(t, compiler, source); err != nil {
			t.Errorf("%s: %v\n%s", compiler, err, out)
		}
		if out, err := compile(t, compiler, source, "-fpack-struct=1"); err == nil || !strings.Contains(out, "layout") {
			t.Errorf("%s accepted another layout: %v\n%s", compiler, err, out)
		}
	}
}

// A runtime of any version must find these three, to say that it is the wrong one.
func TestHandshakeKeepsItsPlace(t *testing.T) {
	var shared *Shared
	if wanted, found := unsafe.Offsetof(shared.Wanted), unsafe.Offsetof(shared.Found); unsafe.Offsetof(shared.Marker) != 0 || wanted != 32 || found != 48 {
		t.Errorf("Wanted is at %d and Found at %d", wanted, found)
	}
	if !regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(Version()) {
		t.Errorf("the version is %q", Version())
	}
	if want := fmt.Sprintf("#define SWK_VERSION %q\n", Version()); !strings.Contains(Header(), want) {
		t.Errorf("the header lacks %q", want)
	}
}

func TestDeclareWritesEachStructOnceBeforeItsUse(t *testing.T) {
	type Inner struct{ PID int32 }
	type Outer struct {
		ClientPort uint8
		First      Inner
		PIDs       [2]Inner
	}
	var out strings.Builder
	name := declare(&out, reflect.TypeFor[Outer](), map[reflect.Type]bool{})
	const want = `struct swk_inner {
  int32_t pid;
};
_Static_assert(offsetof(struct swk_inner, pid) == 0, "layout");
_Static_assert(sizeof(struct swk_inner) == 4, "layout");
struct swk_outer {
  uint8_t client_port;
  struct swk_inner first;
  struct swk_inner pids[2];
};
_Static_assert(offsetof(struct swk_outer, client_port) == 0, "layout");
_Static_assert(offsetof(struct swk_outer, first) == 4, "layout");
_Static_assert(offsetof(struct swk_outer, pids) == 8, "layout");
_Static_assert(sizeof(struct swk_outer) == 16, "layout");
`
	if name != "struct swk_outer" || out.String() != want {
		t.Errorf("got %s:\n%s", name, &out)
	}
}
