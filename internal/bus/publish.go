package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"statewalk/schemas"
)

const (
	// An acknowledgement can be late because the process was suspended or the
	// disk stalled, so a message is sent again under the same ID.
	ackTimeout      = 20 * time.Second
	publishAttempts = 3
)

// Publish appends an event, and returns its position once it is acknowledged.
// If ctx ends first, the event may or may not be in the log. Events of an
// ordered kind are published by compare-and-set; see ErrConflict.
func (l *Log) Publish(ctx context.Context, event schemas.Event) (schemas.Position, error) {
	data, err := schemas.Encode(event)
	if err != nil {
		return 0, err
	}
	sequence, err := l.publishEncoded(ctx, event.Kind(), data)
	if err != nil {
		return 0, fmt.Errorf("publish %s event: %w", event.Kind(), err)
	}
	return schemas.Position(sequence), nil
}

func (l *Log) publishEncoded(ctx context.Context, kind schemas.Kind, data []byte) (uint64, error) {
	split := l.split
	if kind == schemas.KindExecution {
		split = l.storeBody
	}
	last, err := split(ctx, kind, data)
	if err != nil {
		return 0, err
	}
	if !kind.Ordered() {
		return l.store(ctx, last)
	}
	l.orderMu.Lock()
	defer l.orderMu.Unlock()
	last.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(l.lastOrdered, 10))
	sequence, err := l.store(ctx, last)
	if errors.Is(err, ErrConflict) {
		if position, lost := l.lostConflict(err); lost {
			last.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(position, 10))
			sequence, err = l.store(ctx, last)
		}
	}
	if err == nil {
		l.lastOrdered = sequence
	}
	return sequence, err
}

func (l *Log) store(ctx context.Context, msg *nats.Msg) (uint64, error) {
	msg.Header.Set(jetstream.MsgIDHeader, rand.Text())
	for range publishAttempts {
		attempt, cancel := context.WithTimeout(ctx, ackTimeout)
		ack, err := l.js.PublishMsg(attempt, msg)
		cancel()
		switch {
		case err == nil:
			return ack.Sequence, nil
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case !errors.Is(err, context.DeadlineExceeded):
			return 0, explainRefusal(err)
		}
	}
	return 0, fmt.Errorf("the log did not acknowledge it within %v; check that its disk works and has room",
		publishAttempts*ackTimeout)
}

func explainRefusal(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok:
		return err
	case refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence,
		refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant:
		return fmt.Errorf("%w (%s)", ErrConflict, refusal.Description)
	case strings.Contains(refusal.Description, "maximum bytes exceeded"): // Its code covers every failure to store.
		return fmt.Errorf("%w: it has used the disk space that it may; free some, then resume", ErrFull)
	}
	return err
}
