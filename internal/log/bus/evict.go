package bus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"statewalk/internal/disk"
	"statewalk/schemas"
)

// Evicted returns the last Evicted event, or an empty one if nothing has been evicted.
func (l *Log) Evicted(ctx context.Context) (*schemas.Evicted, error) {
	last, _, err := l.lastEvicted(ctx)
	return last, err
}

// lastEvicted also returns the position of the last message on the subject, which the next must follow.
func (l *Log) lastEvicted(ctx context.Context) (*schemas.Evicted, schemas.Position, error) {
	last := new(schemas.Evicted)
	msg, err := l.last(ctx, l.stream, schemas.Subject(l.campaign, schemas.KindEvicted))
	if msg == nil {
		return last, 0, err
	}
	position := schemas.Position(msg.Sequence)
	event, _ := schemas.Decode(msg.Data)
	if evicted, ok := event.(*schemas.Evicted); ok {
		return evicted, position, nil
	}
	// If the last one is damaged, the one before is the best there is.
	_, err = l.Read(ctx, 0, []schemas.Kind{schemas.KindEvicted}, func(record schemas.Record) error {
		if evicted, ok := record.Event.(*schemas.Evicted); ok {
			last = evicted
		}
		return nil
	})
	return last, position, err
}

// Evict removes the Execution events up to a position, and notes in the log that the given archive has them under the
// given name. The caller vouches for that. On a cluster, the most recent ones stay. It reports whether any went.
func (l *Log) Evict(ctx context.Context, through schemas.Position, campaign, archive string) (bool, error) {
	evicted, err := l.evict(ctx, &schemas.Evicted{Through: through, Campaign: campaign, Archive: archive})
	if err != nil && !errors.Is(err, ErrConflict) { // Then another archiver has done it.
		return false, fmt.Errorf("remove the archived executions from the log: %w", err)
	}
	return evicted, nil
}

func (l *Log) evict(ctx context.Context, note *schemas.Evicted) (bool, error) {
	previous, at, err := l.lastEvicted(ctx)
	if err != nil || note.Through <= previous.Through {
		return false, err
	}
	end, err := l.bodiesEnd(ctx, previous.Through+1, note)
	if err != nil || end <= 1 {
		return false, err
	}
	if _, err := l.PublishAfter(ctx, note, at); err != nil {
		return false, err
	}
	if l.dir != "" {
		if err := Sync(l.dir); err != nil {
			return false, err
		}
	}
	return true, l.purge(ctx, l.bulk, end)
}

// bodiesEnd lowers note.Through to the last execution that may go, and returns
// the place in the bulk stream before which nothing belongs to a later one.
// Executors interleave, so bodies are not in the order of their events, and a body may be stored whose event is not
// yet. In this process, the lock on storing waits for those. On a cluster, the most recent executions stay instead.
func (l *Log) bodiesEnd(ctx context.Context, from schemas.Position, note *schemas.Evicted) (uint64, error) {
	l.storing.Lock()
	state, err := l.state(ctx, streamName(l.campaign))
	l.storing.Unlock()
	if err != nil {
		return 0, err
	}
	settled, through := state.LastTime, note.Through
	if l.remote {
		settled = settled.Add(-2 * l.freshness())
	}
	going, staying := uint64(0), uint64(math.MaxUint64)
	err = l.walkExecutions(ctx, from, func(d delivery) {
		switch _, parts, err := parseBodyHeader(d.msg.Header); {
		case err != nil:
		case d.position <= through && !d.time.After(settled) && staying == math.MaxUint64:
			going, note.Through, note.Nanoseconds = max(going, slices.Max(parts)), d.position, d.time.UnixNano()
		default:
			staying = min(staying, slices.Min(parts))
		}
	})
	return min(going+1, staying), err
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
