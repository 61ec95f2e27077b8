package procfs

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"0100007F:0898", "00000000000000000000000001000000:0035", "0000000000000000FFFF00000100007F:0015", "7F:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, field string) {
		address, err := parseAddress(field)
		if err != nil {
			return
		}
		var written string
		for word := range slices.Chunk(address.Addr().AsSlice(), 4) {
			written += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
		}
		if again, err := parseAddress(fmt.Sprintf("%s:%04X", written, address.Port())); err != nil || again != address {
			t.Fatalf("%q is %v, and then %v, %v", field, address, again, err)
		}
	})
}

// FuzzThreadName gives the running thread a name, the one part of its files that a server chooses.
func FuzzThreadName(f *testing.F) {
	for _, seed := range []string{"worker", "a) Z (b", ") S", "\nState:\tS"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		// The thread stays locked, and so ends with the test.
		runtime.LockOSThread()
		if err := os.WriteFile("/proc/thread-self/comm", []byte(name), 0); err != nil {
			t.Fatal(err)
		}
		var r Reader
		defer r.Forget()
		self := Thread{os.Getpid(), unix.Gettid()}
		if listed, _ := r.Switches(self); listed != Busy || r.State(self) != Busy {
			t.Fatalf("under the name %q, a running thread is in state %d and %d", name, listed, r.State(self))
		}
	})
}

func FuzzListeningUnix(f *testing.F) {
	for _, seed := range []string{"/run/my server.sock", "@abstract", "a\n0: 1 2 00010000 0001 01 8 b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		const record = "0000000000000000: 00000002 00000000 %s 0001 01 %5d %s\n"
		table := fmt.Sprintf(record+record+record, "00010000", 7, path, "00000000", 7, "/connected", "00010000", 9, "/foreign")
		got := listeningUnix(table, map[uint64]bool{7: true})
		// The kernel prints a path raw, so one with a line end is cut there.
		if path != "" && !strings.Contains(path, "\n") && !slices.Equal(got, []Socket{{Type: unix.SOCK_STREAM, Path: path, Inode: 7}}) {
			t.Fatalf("%q gives %+v", path, got)
		}
	})
}
