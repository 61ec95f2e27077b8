package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"statewalk/internal/wait"
	"statewalk/schemas"
)

// maxWaiting bounds the executors or the analyzers that can be idle at once.
const maxWaiting = 1 << 14

func queueName(kind schemas.Kind) string { return string(kind) + "s" }

func queueKinds() []schemas.Kind { return []schemas.Kind{schemas.KindJob, schemas.KindExecution} }

// A QueueState is how far all who share a queue have got.
type QueueState struct {
	// Backlog counts the events that are not acknowledged.
	Backlog int
	// Floor is a position up to which all are acknowledged.
	Floor schemas.Position
}

// QueueState returns the state of the queue of jobs or of executions.
func (l *Log) QueueState(ctx context.Context, kind schemas.Kind) (QueueState, error) {
	info, err := l.consumer(ctx, kind)
	if err != nil {
		return QueueState{}, err
	}
	floor := max(info.AckFloor.Stream, max(info.Config.OptStartSeq, 1)-1)
	return QueueState{Backlog: int(info.NumPending) + info.NumAckPending, Floor: schemas.Position(floor)}, nil
}

// PrepareQueues creates the queues, and gives them the lease that was last set.
func (l *Log) PrepareQueues(ctx context.Context) error {
	for _, kind := range queueKinds() {
		info, err := l.consumer(ctx, kind)
		if err == nil && info.Config.AckWait != l.Lease() {
			info.Config.AckWait = l.Lease()
			err = l.retry(ctx, func(ctx context.Context) error {
				_, err := l.stream.UpdateConsumer(ctx, info.Config)
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("set up the queue of %s: %w", queueName(kind), err)
		}
	}
	return nil
}

// consumer returns the one behind a queue, and creates it if need be. An
// embedded server has it in memory, so that a new session waits for no lease.
func (l *Log) consumer(ctx context.Context, kind schemas.Kind) (*jetstream.ConsumerInfo, error) {
	var consumer jetstream.Consumer
	err := wait.Until(ctx, retryPause, func() (bool, error) {
		err := l.retry(ctx, func(ctx context.Context) (err error) {
			consumer, err = l.stream.Consumer(ctx, queueName(kind))
			return err
		})
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			consumer, err = l.createConsumer(ctx, kind)
		}
		if errors.Is(err, jetstream.ErrConsumerExists) {
			return false, nil // Another stage has created it meanwhile.
		}
		return true, err
	})
	if err != nil {
		return nil, fmt.Errorf("join the queue of %s: %w", queueName(kind), err)
	}
	return consumer.CachedInfo(), nil
}

func (l *Log) createConsumer(ctx context.Context, kind schemas.Kind) (consumer jetstream.Consumer, err error) {
	floor, err := l.knownFloor(ctx, kind)
	if err != nil {
		return nil, err
	}
	err = l.retry(ctx, func(ctx context.Context) error {
		consumer, err = l.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: queueName(kind), FilterSubject: schemas.Subject(l.campaign, kind), MemoryStorage: !l.remote,
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(floor) + 1,
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: l.Lease(), MaxAckPending: -1, MaxWaiting: maxWaiting,
		})
		return err
	})
	return consumer, err
}

// knownFloor is a position up to which the log itself shows that a queue has no work.
func (l *Log) knownFloor(ctx context.Context, kind schemas.Kind) (schemas.Position, error) {
	head, _, err := l.head(ctx)
	if err != nil {
		return 0, err
	}
	floor := head.Floors[kind]
	if kind == schemas.KindJob {
		// The scheduler repeats the open jobs of earlier sessions.
		session, err := l.last(ctx, l.stream, schemas.Subject(l.campaign, schemas.KindCampaign))
		if session != nil {
			floor = max(floor, schemas.Position(session.Sequence))
		}
		return floor, err
	}
	// A stored log may have sequences outside the lanes. One analyzer wrote those in order, so the last is the floor.
	last, err := l.last(ctx, l.stream, schemas.Subject(l.campaign, schemas.KindStateSequence))
	if last != nil {
		event, _ := schemas.Decode(last.Data)
		if sequence, ok := event.(*schemas.StateSequence); ok {
			floor = max(floor, sequence.Source)
		}
	}
	return floor, err
}
