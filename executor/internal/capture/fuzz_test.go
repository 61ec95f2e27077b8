package capture

import (
	"bytes"
	"slices"
	"testing"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

func FuzzSanitizerReport(f *testing.F) {
	f.Add([]byte("Direct leak of 8 byte(s)\n    #0 0x1010  (/srv/server+0x10)\n    #1 0xffffffffffffffffff  (a+0x1) x\n\n"))
	shared := new(contract.Shared)
	server := &shared.Map.Modules[0]
	shared.Map.Count, server.Start, server.End, server.Bias, server.Key = 1, 0x1000, 0x2000, 0x1000, 1
	library := NewLibrary(shared)
	f.Fuzz(func(t *testing.T, output []byte) {
		before, after := bytes.Split(output, []byte("\n")), bytes.Split(library.Symbolise(output), []byte("\n"))
		// With no symbols, each frame stays one line.
		if !slices.EqualFunc(before, after, func(a, b []byte) bool { return bytes.Equal(a, b) || reportedFrame.Match(a) }) {
			t.Fatalf("more than frames changed: %q became %q", before, after)
		}
		stack, own := library.LeakStack(output)
		if own > max(len(stack)-1, 0) || slices.ContainsFunc(stack, func(f schemas.Frame) bool { return f.Offset >= server.End-server.Start }) {
			t.Fatalf("%q gives frame %d of %v", output, own, stack)
		}
	})
}
