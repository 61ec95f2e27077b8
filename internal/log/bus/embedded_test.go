package bus

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"statewalk/schemas"
)

const writerDirVariable = "STATEWALK_TEST_WRITER_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirVariable); dir != "" {
		fmt.Fprintln(os.Stderr, writeUntilKilled(dir))
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

func writersEvent(n int) schemas.Event { return bulky(n, 1+n%3*chunkSize) }

// writeUntilKilled prints the number and position of each acknowledged event.
func writeUntilKilled(dir string) error {
	b, err := Open(dir)
	if err != nil {
		return err
	}
	for n := 0; ; n++ {
		position, err := b.Publish(context.Background(), writersEvent(n))
		if err != nil {
			return err
		}
		fmt.Println(n, position)
	}
}

func TestKillLosesNothingAcknowledged(t *testing.T) {
	dir := t.TempDir()
	acknowledged := map[schemas.Position]int{}
	for _, killAfter := range []int{1, 5, 12} {
		writer := exec.CommandContext(t.Context(), os.Args[0])
		writer.Env = append(os.Environ(), writerDirVariable+"="+dir)
		writer.Stderr = os.Stderr
		out, err := writer.StdoutPipe()
		check(t, err)
		check(t, writer.Start())
		for lines := bufio.NewScanner(out); lines.Scan(); {
			var n int
			var position schemas.Position
			_, err := fmt.Sscan(lines.Text(), &n, &position)
			check(t, err)
			acknowledged[position] = n
			if n == killAfter {
				check(t, writer.Process.Kill())
			}
		}
		if err := writer.Wait(); writer.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			t.Fatalf("the writer ended by itself: %v", err)
		}
	}
	records, _ := read(t, openBus(t, dir), 0)
	for _, r := range records {
		n := r.Event.(*schemas.Finding).Entry
		if want, ok := acknowledged[r.Position]; ok && n != want || !reflect.DeepEqual(r.Event, writersEvent(n)) {
			t.Errorf("position %d holds the wrong event", r.Position)
		}
		delete(acknowledged, r.Position)
	}
	if len(acknowledged) > 0 {
		t.Errorf("lost: %v", acknowledged)
	}
}

func TestFullLogRefusesAndKeepsEverything(t *testing.T) {
	dir := t.TempDir()
	b, err := open(dir, 1<<20)
	check(t, err)
	publish(t, b, &schemas.Calibration{Order: 1})
	stored := 1
	for ; ; stored++ {
		_, err = b.Publish(t.Context(), bulky(stored, 100<<10))
		if err != nil {
			break
		}
	}
	if !errors.Is(err, ErrFull) || stored != 11 {
		t.Errorf("after %d events: %v", stored, err)
	}
	check(t, b.Close())

	b, err = open(dir, -diskReserve)
	check(t, err)
	if _, err := b.Publish(t.Context(), &schemas.Job{}); !errors.Is(err, ErrFull) {
		t.Errorf("with no room: %v", err)
	}
	check(t, b.Close())

	b = openBus(t, dir)
	publish(t, b, &schemas.StateAdded{Order: 2})
	if records, _ := read(t, b, 0); len(records) != stored+1 {
		t.Errorf("the log has %d events, want %d", len(records), stored+1)
	}
}

func TestDamagedStoreIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	b := openBus(t, dir)
	publish(t, b, &schemas.Job{})
	check(t, b.Close())
	check(t, os.WriteFile(filepath.Join(streamDir(dir, streamName(localCampaign)), "meta.inf"), []byte("junk"), 0o600))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "damaged") || !holdsEvents(dir, streamName(localCampaign)) {
		t.Errorf("got %v", err)
	}
}

func TestCloseEndsFollow(t *testing.T) {
	b := openBus(t, t.TempDir())
	if address := b.server.Addr(); address != nil {
		t.Errorf("the server listens on %v", address)
	}
	publish(t, b, &schemas.Job{})
	err := b.Follow(t.Context(), 0, nil, func(schemas.Record) error { return b.Close() })
	if err == nil || !strings.Contains(err.Error(), "from position 2") {
		t.Errorf("got %v", err)
	}
}
