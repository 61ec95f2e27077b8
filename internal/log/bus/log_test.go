package bus

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"statewalk/schemas"
)

var errStop = errors.New("stop")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openBus(t testing.TB, dir string) *Bus {
	t.Helper()
	b, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

func publish(t testing.TB, b *Bus, event schemas.Event) schemas.Position {
	t.Helper()
	position, err := b.Publish(t.Context(), event)
	check(t, err)
	return position
}

func read(t testing.TB, b *Bus, from schemas.Position, kinds ...schemas.Kind) (records []schemas.Record, next schemas.Position) {
	t.Helper()
	next, err := b.Read(t.Context(), from, kinds, func(r schemas.Record) error {
		records = append(records, r)
		return nil
	})
	check(t, err)
	return records, next
}

// bulky returns an event that does not compress, and that n determines.
func bulky(n, size int) *schemas.Finding {
	output := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8)}).Read(output)
	return &schemas.Finding{Entry: n, Output: output}
}

func TestReadSelectsByKindAndPosition(t *testing.T) {
	b := openBus(t, t.TempDir())
	if records, next := read(t, b, 0); len(records) != 0 || next != 1 {
		t.Fatalf("an empty log gave %v, %d", records, next)
	}
	events := []schemas.Event{
		&schemas.Job{ID: 1}, &schemas.Calibration{Order: 1}, &schemas.StateAdded{Order: 2}, &schemas.Job{ID: 2}, &schemas.JobDone{Job: 1},
	}
	for _, event := range events {
		publish(t, b, event)
	}
	for _, c := range []struct {
		from  schemas.Position
		kinds []schemas.Kind
		want  []schemas.Position
	}{
		{0, nil, []schemas.Position{1, 2, 3, 4, 5}},
		{2, []schemas.Kind{schemas.KindJob}, []schemas.Position{4}},
		{1, []schemas.Kind{schemas.KindStateAdded, schemas.KindEpsilonChanged}, []schemas.Position{3}},
		{1, []schemas.Kind{schemas.KindFinding}, nil},
		{5, []schemas.Kind{schemas.KindJob}, nil},
		{6, nil, nil},
	} {
		records, next := read(t, b, c.from, c.kinds...)
		var got []schemas.Position
		for _, r := range records {
			got = append(got, r.Position)
			if !reflect.DeepEqual(r.Event, events[r.Position-1]) || r.Time.IsZero() {
				t.Errorf("wrong record %+v", r)
			}
		}
		if !slices.Equal(got, c.want) || next != 6 {
			t.Errorf("%+v: got %v and next %d", c, got, next)
		}
	}
}

func TestReadEndsWhereTheLogDid(t *testing.T) {
	b := openBus(t, t.TempDir())
	for n := range 10 {
		publish(t, b, bulky(n, chunkSize/2))
	}
	visits := 0
	next, err := b.Read(t.Context(), 0, nil, func(r schemas.Record) error {
		visits++
		_, err := b.Publish(t.Context(), r.Event)
		return err
	})
	if err != nil || visits != 10 || next != 11 {
		t.Errorf("got %d visits, next %d, %v", visits, next, err)
	}
	if next, err := b.Read(t.Context(), 3, nil, func(schemas.Record) error { return errStop }); !errors.Is(err, errStop) || next != 3 {
		t.Errorf("a failing visit gave next %d, %v", next, err)
	}
}

func TestOneConsumerServesManyRequests(t *testing.T) {
	b := openBus(t, t.TempDir())
	const events = 2*prefetchMessages + 1
	for range events {
		publish(t, b, &schemas.Job{})
	}
	c, err := b.openCursor(t.Context(), 1, nil)
	check(t, err)
	defer c.close()
	first := c.consumer
	for want := schemas.Position(1); want <= events; want++ {
		if d, err := c.advance(t.Context()); err != nil || d.position != want || c.consumer != first {
			t.Fatalf("got position %d from %s, want %d from %s: %v", d.position, c.consumer, want, first, err)
		}
	}
}

func TestInterleavedChunksAreReadFromAnyPosition(t *testing.T) {
	b := openBus(t, t.TempDir())
	ctx := t.Context()
	var lasts []*nats.Msg
	for n := range 3 {
		data, err := schemas.Encode(bulky(n, 2*chunkSize+n))
		check(t, err)
		last, err := b.split(ctx, schemas.KindFinding, data)
		check(t, err)
		lasts = append(lasts, last)
	}
	// Event 2 is cut off, and event 1 overtakes event 0.
	for _, n := range []int{1, 0} {
		_, err := b.store(ctx, lasts[n])
		check(t, err)
	}
	for from, want := range map[schemas.Position][]int{0: {1, 0}, 4: {1, 0}, 7: {1, 0}, 8: {0}} {
		records, _ := read(t, b, from)
		if !slices.EqualFunc(records, want, func(r schemas.Record, n int) bool {
			return reflect.DeepEqual(r.Event, bulky(n, 2*chunkSize+n))
		}) {
			t.Errorf("from %d: the %d records are not events %v", from, len(records), want)
		}
	}
}

func TestFollowSeesConcurrentPublishersInOrder(t *testing.T) {
	b := openBus(t, t.TempDir())
	const writers, each = 4, 10
	size := func(n int) int { return 1 + n%4*chunkSize/2 }
	var published, seen [writers * each]schemas.Position
	group, ctx := errgroup.WithContext(t.Context())
	for w := range writers {
		group.Go(func() (err error) {
			for n := w * each; n < (w+1)*each && err == nil; n++ {
				published[n], err = b.Publish(ctx, bulky(n, size(n)))
			}
			return err
		})
	}
	count, last := 0, schemas.Position(0)
	err := b.Follow(ctx, 0, nil, func(r schemas.Record) error {
		n := r.Event.(*schemas.Finding).Entry
		if r.Position <= last || !reflect.DeepEqual(r.Event, bulky(n, size(n))) {
			t.Errorf("event %d at %d is wrong or out of order", n, r.Position)
		}
		seen[n], last = r.Position, r.Position
		count++
		if count == len(seen) {
			return errStop
		}
		return nil
	})
	check(t, group.Wait())
	if !errors.Is(err, errStop) || seen != published {
		t.Errorf("saw %v, want %v (%v)", seen, published, err)
	}
}

func TestFollowOutlivesItsConsumer(t *testing.T) {
	b := openBus(t, t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	publish(t, b, &schemas.Job{ID: 1})
	var got []schemas.JobID
	err := b.Follow(ctx, 0, nil, func(r schemas.Record) error {
		id := r.Event.(*schemas.Job).ID
		got = append(got, id)
		if id == 3 {
			cancel()
			return nil
		}
		for name := range b.stream.ConsumerNames(ctx).Name() {
			check(t, b.stream.DeleteConsumer(ctx, name))
		}
		publish(t, b, &schemas.Job{ID: id + 1})
		return nil
	})
	if !errors.Is(err, context.Canceled) || !slices.Equal(got, []schemas.JobID{1, 2, 3}) {
		t.Errorf("got %v, %v", got, err)
	}
	// It is removed in the background, and would otherwise stay for minutes.
	for deadline := time.Now().Add(abandonedAfter / 10); ; time.Sleep(time.Millisecond) {
		state, err := b.state(t.Context(), streamName(localCampaign))
		check(t, err)
		if state.Consumers == 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("a consumer was left behind")
		}
	}
}

func TestPrefetchIsBounded(t *testing.T) {
	b := openBus(t, t.TempDir())
	const size = chunkSize / 2
	for n := range 4 * prefetchBytes / size {
		publish(t, b, bulky(n, size))
	}
	c, err := b.openCursor(t.Context(), 1, nil)
	check(t, err)
	defer c.close()
	for c.pending > 0 {
		_, err := c.advance(t.Context())
		check(t, err)
		consumer, err := b.stream.Consumer(t.Context(), c.consumer)
		check(t, err)
		if ahead := consumer.CachedInfo().Delivered.Consumer - c.delivered; ahead*size > prefetchBytes {
			t.Fatalf("the server is %d events ahead", ahead)
		}
	}
}

func TestCompareAndSetNeedsTheLatestEventOfTheSubject(t *testing.T) {
	b := openBus(t, t.TempDir())
	for _, c := range []struct {
		event          schemas.Event
		previous, want schemas.Position
	}{
		{&schemas.Calibration{}, 0, 1}, {&schemas.Lease{}, 0, 2}, {&schemas.StateAdded{}, 0, 0}, {&schemas.StateAdded{}, 1, 3},
		{&schemas.EpsilonChanged{}, 1, 0}, {&schemas.Job{}, 2, 4}, {&schemas.Lease{}, 4, 5}, {&schemas.Job{}, 4, 0},
	} {
		if got, err := b.PublishAfter(t.Context(), c.event, c.previous); got != c.want || errors.Is(err, ErrConflict) != (c.want == 0) {
			t.Errorf("a %s after %d went to %d, want %d: %v", c.event.Kind(), c.previous, got, c.want, err)
		}
	}
}

func TestUndecodableRecordsAreSetAside(t *testing.T) {
	b := openBus(t, t.TempDir())
	for chunks, want := range map[string]error{
		"": schemas.ErrDamaged, "x": schemas.ErrDamaged, "1": schemas.ErrDamaged, "999": schemas.ErrDamaged,
		strings.Repeat("1 ", 1000): schemas.ErrTooLarge,
	} {
		msg := nats.NewMsg(schemas.Subject(localCampaign, schemas.KindJob))
		msg.Data = []byte("junk")
		msg.Header.Set(chunksHeader, chunks)
		sequence, err := b.store(t.Context(), msg)
		check(t, err)
		publish(t, b, &schemas.Job{ID: 7})
		records, _ := read(t, b, schemas.Position(sequence))
		aside, ok := records[0].Event.(*schemas.SetAside)
		if !ok || uint64(aside.Position) != sequence || aside.Of != schemas.KindJob || !strings.Contains(aside.Reason, want.Error()) || len(records) != 2 {
			t.Errorf("chunks %.10q: got %d records, the first %+v", chunks, len(records), records[0].Event)
		}
	}
}

func TestNewerEventStopsTheReader(t *testing.T) {
	b := openBus(t, t.TempDir())
	msg := nats.NewMsg(schemas.Subject(localCampaign, schemas.KindJob))
	msg.Data = []byte("\x81\xa7version\x63")
	sequence, err := b.store(t.Context(), msg)
	check(t, err)
	_, err = b.Read(t.Context(), 0, nil, func(schemas.Record) error { return errStop })
	if !errors.Is(err, schemas.ErrNewerVersion) || !strings.Contains(err.Error(), fmt.Sprint("event at position ", sequence)) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkPublishToVisit(b *testing.B) {
	bus := openBus(b, b.TempDir())
	publish(b, bus, &schemas.Job{})
	b.ResetTimer()
	err := bus.Follow(b.Context(), 0, nil, func(r schemas.Record) error {
		if int(r.Position) >= b.N {
			return errStop
		}
		_, err := bus.Publish(b.Context(), r.Event)
		return err
	})
	if !errors.Is(err, errStop) {
		b.Fatal(err)
	}
}
