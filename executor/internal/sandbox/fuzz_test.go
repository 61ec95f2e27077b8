package sandbox

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func FuzzParseMounts(f *testing.F) {
	f.Add("/", "/proc/kcore")
	f.Add("/a b\n", `/c\040`+"\t")
	f.Fuzz(func(t *testing.T, root, point string) {
		// Garbage must not panic.
		maskedProc(root + point)
		escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace
		line := fmt.Sprintf("36 35 98:0 %s %s rw - ext4 /dev/root rw\n", escape(root), escape(point))
		want := mount{"98:0", root, point, "ext4"}
		if got := parseMounts(line + line); !slices.Equal(got, []mount{want, want}) {
			t.Fatalf("%q gives %q", line, got)
		}
	})
}

func FuzzSocketNames(f *testing.F) {
	for _, seed := range []string{"/run/db.sock", "a b\nc", "@abstract", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		const record = "0000000000000000: 00000002 00000000 00010000 0001 01  1234 "
		got := socketNames("Num RefCount Protocol Flags Type St Inode Path\n" + record + name + "\n" + record + "/last\n")
		// A name can pass for a record of its own, since the kernel prints it raw.
		whole := name != "" && name[0] != '@' && !strings.Contains(name, ": ")
		if !slices.Contains(got, "/last") || whole && !slices.Contains(got, name) {
			t.Fatalf("%q gives %q", name, got)
		}
	})
}
