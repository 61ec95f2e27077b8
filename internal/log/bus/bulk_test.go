package bus

import (
	"bytes"
	"context"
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

func execution(n, size int) *schemas.Execution {
	return &schemas.Execution{Run: schemas.Run{Entry: n}, Method: schemas.MethodLearned, Replies: [][]byte{bulky(n, size).Output}}
}

func TestEvictionFreesTheDiskAndKeepsTheRest(t *testing.T) {
	dir := t.TempDir()
	b := openBus(t, dir)
	const executions, evicted = 40, 35
	sizeOf := func(n int) int { return n % 3 * (chunkSize + 1000) }
	var through schemas.Position
	for n := range executions {
		if position := publish(t, b, execution(n, sizeOf(n))); n == evicted-1 {
			through = position
		}
		publish(t, b, &schemas.Job{ID: schemas.JobID(n)})
	}
	before := disk.Used(dir)
	_, err := b.Evict(t.Context(), through+1, "ftp", "elsewhere")
	check(t, err)
	if after := disk.Used(dir); after > before/2 {
		t.Errorf("the log took %d bytes, and now takes %d", before, after)
	}
	check(t, b.Close())

	b = openBus(t, dir)
	n := 0
	var last time.Time
	_, err = b.ReadStored(t.Context(), 0, []schemas.Kind{schemas.KindExecution}, func(stored schemas.Stored) error {
		record, err := stored.Record()
		if gone := errors.Is(stored.Err, schemas.ErrEvicted); gone != (n < evicted) || !gone && !reflect.DeepEqual(record.Event, execution(n, sizeOf(n))) {
			t.Errorf("execution %d is wrong: %v", n, stored.Err)
		}
		n++
		if n == evicted {
			last = stored.Time
		}
		return err
	})
	check(t, err)
	jobs, _ := read(t, b, 0, schemas.KindJob)
	note, err := b.Evicted(t.Context())
	want := schemas.Evicted{Through: through, Nanoseconds: last.UnixNano(), Campaign: "ftp", Archive: "elsewhere"}
	if err != nil || *note != want || n != executions || len(jobs) != executions {
		t.Errorf("got %+v, %v, %d executions and %d jobs", note, err, n, len(jobs))
	}
}

func TestFlippedByteCostsOneEvent(t *testing.T) {
	for _, hit := range []int{4, 8} {
		flipByte(t, 9, hit)
	}
}

func flipByte(t *testing.T, events, hit int) {
	mark := []byte("the byte to flip")
	for stream, eventOf := range map[string]func(data []byte) schemas.Event{
		streamName(localCampaign): func(data []byte) schemas.Event { return &schemas.StateAdded{Digest: string(data)} },
		bulkName(localCampaign):   func(data []byte) schemas.Event { return &schemas.Execution{Replies: [][]byte{data}} },
	} {
		t.Run(stream, func(t *testing.T) {
			dir := t.TempDir()
			b := openBus(t, dir)
			for n := range events {
				publish(t, b, eventOf(map[bool][]byte{true: mark}[n == hit]))
			}
			check(t, b.Close())
			path := filepath.Join(streamDir(dir, stream), "msgs", "1.blk")
			data, err := os.ReadFile(path)
			check(t, err)
			data[bytes.Index(data, mark)] ^= 1
			check(t, os.WriteFile(path, data, 0o600))

			b = openBus(t, dir)
			check(t, b.Scrub(t.Context(), 0))
			// A writer by compare-and-set knows only of the last event that it can read.
			if event := eventOf(nil); event.Kind().Ordered() && hit == events-1 {
				_, err := b.PublishAfter(t.Context(), event, schemas.Position(hit))
				check(t, err)
			} else {
				publish(t, b, event)
			}
			for _, kinds := range [][]schemas.Kind{nil, {eventOf(nil).Kind(), schemas.KindJob}} {
				records, _ := read(t, b, 0, kinds...)
				for n, record := range records {
					if _, aside := record.Event.(*schemas.SetAside); aside != (n == hit) {
						t.Errorf("event %d is %+v", n, record.Event)
					}
				}
				if len(records) != events+1 {
					t.Errorf("got %d events", len(records))
				}
				for _, refused := range records {
					next, err := b.Read(t.Context(), 0, kinds, func(record schemas.Record) error {
						if record.Position == refused.Position {
							return errStop
						}
						return nil
					})
					if !errors.Is(err, errStop) || next != refused.Position {
						t.Errorf("a visit that fails at %d gives %d, %v", refused.Position, next, err)
					}
				}
			}
		})
	}
}

func TestGuestReadsUntilTheOwnerLeaves(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("longer than a socket's address ", 5))
	b := openBus(t, dir)
	if _, err := Attach(t.Context(), dir); err == nil {
		t.Error("a log that is not shared let a guest in")
	}
	check(t, b.Share())
	want := execution(1, 3*chunkSize)
	publish(t, b, want)
	guest, err := Attach(t.Context(), dir)
	check(t, err)
	defer guest.Close()
	err = guest.Follow(t.Context(), 0, nil, func(record schemas.Record) error {
		if !reflect.DeepEqual(record.Event, want) {
			t.Error("the guest read another event")
		}
		return b.Close()
	})
	<-guest.Left
	if _, err := os.Lstat(filepath.Join(dir, socketName)); err == nil {
		t.Error("the socket is left behind")
	}
	if err == nil || errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
