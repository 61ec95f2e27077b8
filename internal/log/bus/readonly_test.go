package bus

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"statewalk/internal/disk"
	"statewalk/schemas"
)

// fingerprint changes with any file or folder below dir.
func fingerprint(t *testing.T, dir string) map[string][2]int64 {
	all := map[string][2]int64{}
	check(t, filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil {
			all[path] = [2]int64{info.Size(), info.ModTime().UnixNano()}
		}
		return err
	}))
	return all
}

func TestReadersCopyLittleAndChangeNothing(t *testing.T) {
	const events, blockSize = 40, 8 << 20
	dir := t.TempDir()
	b := openBus(t, dir)
	for n := range events {
		publish(t, b, bulky(n, chunkSize))
	}
	check(t, b.Close())
	// This is what a kill leaves: no index, and half a message.
	blocks := filepath.Join(streamDir(dir, streamName(localCampaign)), "msgs")
	check(t, os.Remove(filepath.Join(blocks, "index.db")))
	last, err := os.OpenFile(filepath.Join(blocks, "3.blk"), os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	_, err = last.WriteString("half")
	check(t, errors.Join(err, last.Close()))
	before := fingerprint(t, dir)

	var readers []*Bus
	for range 2 {
		reader, err := OpenReadOnly(dir)
		check(t, err)
		defer reader.Close()
		readers = append(readers, reader)
	}
	for _, reader := range readers {
		if records, _ := read(t, reader, 0); len(records) != events {
			t.Errorf("got %d events", len(records))
		}
		if _, err := reader.Publish(t.Context(), &schemas.Job{}); !errors.Is(err, ErrFull) {
			t.Errorf("publishing gives %v", err)
		}
		if used := disk.Used(reader.dir); used > blockSize {
			t.Errorf("the working copy takes %d bytes", used)
		}
		check(t, reader.Close())
		if _, err := os.Stat(reader.dir); err == nil {
			t.Error("the working copy is left")
		}
	}
	if !reflect.DeepEqual(fingerprint(t, dir), before) {
		t.Error("the log has changed")
	}
}

func TestStoreThatCannotStartFailsAtOnce(t *testing.T) {
	dir, start := t.TempDir(), time.Now()
	check(t, os.Symlink("/proc", filepath.Join(dir, "jetstream")))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "not writable") || time.Since(start) >= requestTimeout {
		t.Errorf("after %v: %v", time.Since(start), err)
	}
}
