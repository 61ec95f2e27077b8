package folder

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
	"statewalk/schemas"
)

// session logs the records' events, and returns the projection of the whole log.
func session(t *testing.T, f *Folder, records []schemas.Record) projected {
	t.Helper()
	log, err := bus.Open(f.LogDir())
	check(t, err)
	defer log.Close()
	for _, record := range records {
		_, err := log.Publish(t.Context(), record.Event)
		check(t, err)
	}
	p := project(t, f, nil)
	_, err = log.Read(t.Context(), 0, fold.Kinds(), p.Apply)
	check(t, err)
	return p
}

func checkStatus(t *testing.T, dir string, want status.Status) {
	t.Helper()
	if got, err := ReadStatus(t.Context(), dir); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

func TestStatusOfRunningAndFinishedCampaignsNeedsNoLog(t *testing.T) {
	f := mustClaim(t, t.TempDir())
	p := project(t, f, history())
	check(t, p.Flush(time.Now(), true))
	checkStatus(t, f.Path(), p.folded.Status(true, nil))
	check(t, p.Flush(time.Now(), false))
	check(t, f.Close())
	checkStatus(t, f.Path(), p.folded.Status(false, nil))
}

func TestStatusAfterAnUncleanEndComesFromTheLog(t *testing.T) {
	dir := t.TempDir()
	f := mustClaim(t, dir)
	check(t, session(t, f, history()[:6]).Flush(time.Now(), false))
	check(t, f.Close())

	// The second session dies before its first Flush, and a third fails to start.
	f = mustClaim(t, dir)
	want := session(t, f, history()[6:]).folded.Status(false, nil)
	check(t, f.lock.Close())
	f.lock = nil
	check(t, mustClaim(t, dir).Discard())

	if want.Executions != 100 || want.Epsilon != 15 || want.Hangs != 1 || want.Corpus != 2 {
		t.Fatalf("the projection missed events: %+v", want)
	}
	var readers errgroup.Group
	for range 3 {
		readers.Go(func() error { checkStatus(t, dir, want); return nil })
	}
	check(t, readers.Wait())
	check(t, os.Remove(f.join(ownerName)))
	check(t, os.WriteFile(f.join(statusName), []byte("junk"), 0o600))
	checkStatus(t, dir, want)
}

func TestStatusWaitsForAStartingCampaign(t *testing.T) {
	f := mustClaim(t, t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ReadStatus(ctx, f.Path()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestStatusCreatesNoFolder(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{root, filepath.Join(root, "missing")} {
		if _, err := ReadStatus(t.Context(), dir); !errors.Is(err, ErrNoCampaign) || len(contents(t, root)) > 0 {
			t.Errorf("%s: got %v", dir, err)
		}
	}
}
