package runtime

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyCodeThatCanCallFentryDoes(t *testing.T) {
	k := &kit{flags: []string{"-g", "-Xclang", "-pg", "-mfentry"}}
	for args, calls := range map[string]bool{
		"-c a.c": true, "--target=x86_64-linux-gnu a.c": true, "-m32 -fPIC -c a.c": false, "-target bpf -c a.c": false, "-shared -nostdlib a.c": false,
	} {
		want := k.flags
		if !calls {
			want = want[:1]
		}
		if got := k.flagsFor(strings.Fields(args)); !slices.Equal(got, want) {
			t.Errorf("%s gets %q", args, got)
		}
	}
}
