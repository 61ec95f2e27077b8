package runtime

import (
	"path/filepath"
	"testing"
)

func TestProbesCompileWithoutWarnings(t *testing.T) {
	for _, name := range []string{"gcc", "clang"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := &kit{compiler: compiler{[]string{name}}}
			scratch := t.TempDir()
			var err error
			k.flags, err = k.compiler.instrumentation(scratch)
			if err != nil {
				t.Fatal(err)
			}
			args := append(probesArgs(), "core/last.c", "stub.c", "-Wall", "-Wextra", "-Wshadow", "-Werror")
			if err := k.compile(scratch, filepath.Join(scratch, "all.o"), args...); err != nil {
				t.Fatal(err)
			}
		})
	}
}
