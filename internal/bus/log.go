// Package bus keeps a campaign's log in NATS JetStream. Log is the
// client, and Bus adds a server that runs inside the process.
package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"statewalk/schemas"
)

// Why a Publish was refused. Neither leaves an event in the log.
var (
	// ErrFull lasts until the log is opened again with more room.
	ErrFull = errors.New("the log is full")
	// ErrConflict means that the ordered subject has an event that this Log has
	// neither published nor read. Read it, and decide again.
	ErrConflict = errors.New("another writer has changed the inference")
)

// duplicateWindow outlasts all attempts to publish one message. The server
// keeps an ID in memory for each message in it, also when it only reopens the log.
const duplicateWindow = publishAttempts*ackTimeout + 5*time.Second

// A Log publishes and reads the events of one campaign. It is safe for concurrent use.
type Log struct {
	js       jetstream.JetStream
	campaign string
	// stream has every event, in order. bulk has the bodies of the executions.
	stream, bulk jetstream.Stream

	// pulling is held by a reader while it asks for more, and by others to pause all readers.
	pulling sync.Mutex

	// lost is what Scrub found, in order.
	lost []loss

	// orderMu is held during a compare-and-set.
	orderMu sync.Mutex
	// lastOrdered is the last position known on the ordered subject.
	lastOrdered uint64
}

func streamName(campaign string) string { return "statewalk_" + campaign }

func bulkName(campaign string) string { return "statewalk-bulk_" + campaign }

// openStream creates or reopens a stream, and lets it grow by room bytes.
func openStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig, room int64) (jetstream.Stream, error) {
	config.Storage, config.Discard = jetstream.FileStorage, jetstream.DiscardNew
	config.MaxBytes = max(room, 1) // 0 would mean no limit.
	stream, err := js.Stream(ctx, config.Name)
	if err == nil {
		// A limit below the stream's size would delete its oldest events.
		config.MaxBytes += int64(stream.CachedInfo().State.Bytes)
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("look up stream %s: %w", config.Name, err)
	}
	if stream, err = js.CreateOrUpdateStream(ctx, config); err != nil {
		return nil, fmt.Errorf("set up stream %s: %w", config.Name, err)
	}
	return stream, nil
}

func openLog(ctx context.Context, js jetstream.JetStream, campaign string, room int64) (*Log, error) {
	config := jetstream.StreamConfig{Name: streamName(campaign), Subjects: []string{schemas.AllSubjects(campaign)}, Duplicates: duplicateWindow}
	stream, err := openStream(ctx, js, config, room)
	if err != nil {
		return nil, err
	}
	bulk, err := openStream(ctx, js, jetstream.StreamConfig{
		Name: bulkName(campaign), Subjects: []string{schemas.BulkSubject(campaign)}, AllowDirect: true,
		// A body that is stored twice does no harm, since the log refers to one.
		Duplicates: time.Second,
	}, room)
	if err != nil {
		return nil, err
	}
	log := &Log{js: js, campaign: campaign, stream: stream, bulk: bulk}
	last, err := stream.GetLastMsgForSubject(ctx, schemas.Subject(campaign, schemas.KindStateAdded))
	if err == nil {
		log.lastOrdered = last.Sequence
	} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, fmt.Errorf("read the last ordered event of stream %s: %w", config.Name, err)
	}
	return log, nil
}

// End is the position of the log's last message.
func (l *Log) End(ctx context.Context) (schemas.Position, error) {
	state, err := l.state(ctx, streamName(l.campaign))
	return schemas.Position(state.LastSeq), err
}

func (l *Log) state(ctx context.Context, name string) (jetstream.StreamState, error) {
	// Not Info, which writes to the handle that all callers share.
	stream, err := l.js.Stream(ctx, name)
	if err != nil {
		return jetstream.StreamState{}, fmt.Errorf("find the end of the log: %w", err)
	}
	return stream.CachedInfo().State, nil
}

func (l *Log) sawOrdered(position schemas.Position) {
	l.orderMu.Lock()
	defer l.orderMu.Unlock()
	l.lastOrdered = max(l.lastOrdered, uint64(position))
}
