package folder

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReadersWaitOnlyForTheArchiveAndNotForEver(t *testing.T) {
	f := mustClaim(t, t.TempDir())
	check(t, f.Close())
	var readers [2]*Reader
	for i := range readers {
		reader, err := Open(t.Context(), f.Path(), func(string) {})
		check(t, err)
		defer reader.Close()
		readers[i] = reader
	}
	enter := func(r *Reader) error {
		dir, temporary, err := r.ArchiveDir(t.Context(), nil)
		if err == nil && (temporary || dir != ArchiveDir(f.Path())) {
			t.Errorf("the archive is in %s", dir)
		}
		return err
	}
	check(t, errors.Join(enter(readers[0]), enter(readers[0])))
	readers[1].patience = lockRetry
	if err := enter(readers[1]); !errors.Is(err, ErrInUse) {
		t.Errorf("beside another reader: %v", err)
	}
	check(t, readers[0].Close())
	readers[1].patience = turnPatience
	check(t, enter(readers[1]))
}

func TestFIFOsHoldNoReaderUp(t *testing.T) {
	f := mustClaim(t, t.TempDir())
	check(t, f.Close())
	check(t, os.MkdirAll(f.join("replays/piped"), 0o700))
	for _, name := range []string{statusName, "log/fifo", "replays/piped/" + resultName} {
		check(t, unix.Mkfifo(f.join(name), 0o600))
	}
	_, err := ReadStatus(t.Context(), f.Path())
	check(t, err)
	if _, err := ReplaysFor(f.Path(), "").Load("piped"); err == nil {
		t.Error("a FIFO passes for a replay")
	}
}
