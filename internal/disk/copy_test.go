package disk

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestWritingToAWorkingCopyLeavesTheOriginal(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.Mkdir(in("store"), 0o700), os.WriteFile(in("store/index"), []byte("old"), 0o400), os.WriteFile(in("store/sealed"), []byte("large"), 0o600),
		os.WriteFile(filepath.Join(elsewhere, "index"), []byte("old"), 0o600), unix.Mkfifo(in("fifo"), 0o600),
		os.Symlink(in("store"), in("alias")), os.Symlink(elsewhere, in("moved")), os.Symlink("nowhere", in("dangling")), os.Symlink(".", in("loop")))
	working, err := WorkingCopy(dir, func(path string) bool { return strings.HasSuffix(path, "sealed") })
	must(t, err)
	for _, name := range []string{"alias/index", "moved/index"} {
		must(t, os.WriteFile(filepath.Join(working.Dir, name), []byte("new"), 0o600))
	}
	if data, _ := os.ReadFile(filepath.Join(working.Dir, "store/index")); string(data) != "new" {
		t.Errorf("a link within the folder leads out of its copy: %q", data)
	}
	if _, err := os.Readlink(filepath.Join(working.Dir, "store/sealed")); err != nil {
		t.Errorf("a sealed file was copied: %v", err)
	}
	must(t, working.Close())
	for name, want := range map[string]string{"store/index": "old", "moved/index": "old", "store/sealed": "large"} {
		if data, err := os.ReadFile(in(name)); string(data) != want {
			t.Errorf("%s has %q, %v", name, data, err)
		}
	}
}

func TestAbandonedScratchIsRemovedByTheNext(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var all [3]*Scratch
	for i := range all {
		scratch, err := NewScratch(0)
		must(t, err)
		all[i] = scratch
		if i == 1 {
			must(t, scratch.lock.Close()) // As when its process dies.
		}
	}
	if left, _ := filepath.Glob(os.TempDir() + "/*"); len(left) != 2 || unix.Access(all[1].Dir, unix.F_OK) == nil {
		t.Errorf("of %+v, these are left: %q", all, left)
	}
	must(t, all[0].Close(), all[2].Close())
	if _, err := NewScratch(1 << 60); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("with no room: %v", err)
	}
}
