package bug

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"statewalk/internal/text"
	"statewalk/schemas"
)

func FuzzIdentify(f *testing.F) {
	f.Add([]byte("==1==ERROR: AddressSanitizer: attempting double-free on 0x1\n"), "parse")
	f.Add([]byte("a.c:1:2: runtime error: signed integer overflow: 1 + 1"), "xmalloc")
	f.Add([]byte("a: a.c:3: main: Assertion `x' failed.\n"), "")
	f.Fuzz(func(t *testing.T, output []byte, function string) {
		identify := func(line int) *schemas.Finding {
			finding := &schemas.Finding{
				Outcome: schemas.OutcomeCrash, Signal: int(unix.SIGABRT), Output: output,
				Stack: []schemas.Frame{{Function: function, File: "a.c", Line: line}, {Function: "serve", File: "a.c", Line: line + 9}},
			}
			Identify(finding, 0, "")
			return finding
		}
		first, moved := identify(1), identify(2)
		// The server chooses its output, and so the words of the fault.
		if first.Fault == "" || text.Escape([]byte(first.Fault)) != first.Fault || !strings.HasPrefix(first.Title, first.Fault) {
			t.Fatalf("the fault is %q, and the title %q", first.Fault, first.Title)
		}
		if !Same(first, identify(1)) || !Resembles(first, moved) {
			t.Fatalf("%q is not known again as %q", first.Keys, moved.Keys)
		}
	})
}
