package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"statewalk/internal/disk"
	"statewalk/schemas"
)

// Evicted returns the last event of that kind, or its zero value.
func (l *Log) Evicted(ctx context.Context) (*schemas.Evicted, error) {
	last := new(schemas.Evicted)
	msg, err := l.stream.GetLastMsgForSubject(ctx, schemas.Subject(l.campaign, schemas.KindEvicted))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return last, nil
	}
	if err == nil {
		event, _ := schemas.Decode(msg.Data)
		if evicted, ok := event.(*schemas.Evicted); ok {
			return evicted, nil
		}
	}
	// If the last one is damaged, the one before is the best there is.
	_, err = l.Read(ctx, 0, []schemas.Kind{schemas.KindEvicted}, func(record schemas.Record) error {
		if evicted, ok := record.Event.(*schemas.Evicted); ok {
			last = evicted
		}
		return nil
	})
	return last, err
}

// Evict removes the Execution events up to a position, and notes in the log
// that the given archive has them under the given name. The caller vouches for that.
func (b *Bus) Evict(ctx context.Context, through schemas.Position, campaign, archive string) error {
	if err := b.evict(ctx, &schemas.Evicted{Through: through, Campaign: campaign, Archive: archive}); err != nil {
		return fmt.Errorf("remove the archived executions from the log: %w", err)
	}
	return nil
}

func (b *Bus) evict(ctx context.Context, note *schemas.Evicted) error {
	last, err := b.stream.GetMsg(ctx, uint64(note.Through))
	if err != nil {
		return err
	}
	note.Nanoseconds = last.Time.UnixNano()
	end, err := b.bodiesEnd(ctx, uint64(note.Through))
	if err != nil || end <= 1 { // JetStream would take 0 for "all".
		return err
	}
	if _, err := b.Publish(ctx, note); err != nil {
		return err
	}
	if err := Sync(b.dir); err != nil {
		return err
	}
	return b.bulk.Purge(ctx, jetstream.WithPurgeSequence(end))
}

// bodiesEnd is the place in the bulk stream before which nothing belongs to an
// execution after through. It relies on executions being published one at a time.
func (l *Log) bodiesEnd(ctx context.Context, through uint64) (uint64, error) {
	subject := schemas.Subject(l.campaign, schemas.KindExecution)
	msg, err := l.stream.GetLastMsgForSubject(ctx, subject)
	if err == nil && msg.Sequence > through {
		msg, err = l.stream.GetMsg(ctx, through+1, jetstream.WithGetMsgSubject(subject))
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	switch _, parts, err := parseBodyHeader(msg.Header); {
	case err != nil:
		return 0, nil // The next eviction goes by another event.
	case msg.Sequence > through:
		return parts[0], nil
	default:
		return parts[len(parts)-1] + 1, nil
	}
}

// BulkSize is how many bytes the executions that are still in JetStream take.
func (l *Log) BulkSize(ctx context.Context) (int64, error) {
	state, err := l.state(ctx, bulkName(l.campaign))
	return int64(state.Bytes), err
}

// Sync makes the events so far of the log in dir survive a power cut, which the server itself does only every two minutes.
func Sync(dir string) error {
	const serverInterval = 3 * time.Minute
	for _, stream := range []string{bulkName(localCampaign), streamName(localCampaign)} {
		if err := disk.SyncSince(streamDir(dir, stream), time.Now().Add(-serverInterval)); err != nil {
			return fmt.Errorf("write the log to its disk: %w", err)
		}
	}
	return nil
}
