package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"statewalk/internal/wait"
	"statewalk/schemas"
)

// A Queue takes a share of the jobs or the executions. What is not acknowledged goes to another Queue once this one has
// been silent for the lease. It is not safe for concurrent use, but its deliveries may be acknowledged anywhere.
type Queue struct {
	log   *Log
	kind  schemas.Kind
	batch int

	inbox   *nats.Subscription
	arrived chan *nats.Msg
	// request numbers the pull requests. The open one may bring credit more messages, until its deadline.
	request, credit int
	deadline        time.Time
	bodies          bodyReader

	// held has the reply subject of each message that has arrived and is not acknowledged.
	held sync.Map
	// stop ends keepAlive, and the wait for room in arrived.
	stop    context.CancelFunc
	keeping sync.WaitGroup
}

// A Delivery is one event of a Queue.
type Delivery struct {
	schemas.Stored
	// Again says that it has been delivered before.
	Again bool

	queue *Queue
	reply string
}

// Queue joins those who take the events of a kind, batch at a time.
func (l *Log) Queue(ctx context.Context, kind schemas.Kind, batch int) (q *Queue, err error) {
	if _, err := l.consumer(ctx, kind); err != nil {
		return nil, err
	}
	open, stop := context.WithCancel(context.Background())
	q = &Queue{log: l, kind: kind, batch: batch, arrived: make(chan *nats.Msg, batch+1), bodies: bodyReader{log: l}, stop: stop}
	conn := l.js.Conn()
	q.inbox, err = conn.Subscribe(conn.NewInbox()+".*", func(msg *nats.Msg) {
		if msg.Reply != "" {
			q.held.Store(msg.Reply, nil)
		}
		select {
		case q.arrived <- msg:
		case <-open.Done():
		}
	})
	if err != nil {
		return nil, err
	}
	q.keeping.Go(func() { q.keepAlive(open) })
	return q, nil
}

// keepAlive renews the claim on the held messages. +WPI is JetStream's "work in progress".
func (q *Queue) keepAlive(open context.Context) {
	for wait.Sleep(open, min(q.log.Lease()/4, time.Second)) == nil {
		if q.log.Lease() < endlessLease {
			q.answerAll("+WPI")
		}
	}
}

// answerAll sends one answer for each held message. If that is lost, the event is only delivered again.
func (q *Queue) answerAll(answer string) {
	for reply := range q.held.Range {
		_ = q.log.js.Conn().Publish(reply.(string), []byte(answer))
	}
}

// Close hands back what is not acknowledged.
func (q *Queue) Close() {
	_ = q.inbox.Unsubscribe() // It fails only with the connection.
	q.stop()
	q.keeping.Wait()
	q.answerAll("-NAK")
}

// Ack says that the event's results are in the log.
func (d *Delivery) Ack() {
	d.queue.held.Delete(d.reply)
	_ = d.queue.log.js.Conn().Publish(d.reply, []byte("+ACK"))
}

// Next waits for an event. Once one has arrived, lasting is used to fetch its parts.
func (q *Queue) Next(ctx, lasting context.Context) (*Delivery, error) {
	msg, err := q.receive(ctx)
	if err != nil {
		return nil, err
	}
	meta, err := msg.Metadata()
	if err != nil {
		return nil, err
	}
	// The bodies beyond those that have arrived are for others.
	q.bodies.batch = len(q.arrived) + 1
	stored, err := q.log.open(lasting, delivery{msg: msg, position: schemas.Position(meta.Sequence.Stream), time: meta.Timestamp}, &q.bodies)
	return &Delivery{Stored: stored, Again: meta.NumDelivered > 1, queue: q, reply: msg.Reply}, err
}

func (q *Queue) receive(ctx context.Context) (*nats.Msg, error) {
	for ctx.Err() == nil {
		if q.credit <= 0 && len(q.arrived) == 0 {
			if err := q.pull(); err != nil {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(time.Until(q.deadline), retryPause)):
			q.credit = 0
		case msg := <-q.arrived:
			if msg.Reply != "" {
				q.credit--
				return msg, nil
			}
			if err := q.endRequest(ctx, msg); err != nil {
				return nil, err
			}
		}
	}
	return nil, ctx.Err()
}

func (q *Queue) replySubject() string {
	return strings.TrimSuffix(q.inbox.Subject, "*") + strconv.Itoa(q.request)
}

// pull asks for the next batch. It sets a deadline, since the request may be lost with a server or a connection.
func (q *Queue) pull() error {
	expiry := min(max(q.log.Lease()/2, time.Second), pullExpiry)
	q.request++
	q.credit = q.batch
	q.deadline = time.Now().Add(expiry + time.Second)
	subject := q.log.consumerAPI("MSG.NEXT", queueName(q.kind))
	err := q.log.js.Conn().PublishRequest(subject, q.replySubject(), fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, q.batch, expiry))
	if err != nil && q.log.isTransient(err) {
		q.deadline = time.Now()
		return nil
	}
	return err
}

func (q *Queue) endRequest(ctx context.Context, status *nats.Msg) error {
	if status.Subject != q.replySubject() {
		return nil
	}
	q.credit = 0
	if status.Header.Get("Status") == "408" {
		return nil
	}
	// The consumer has no leader, or is gone.
	_, err := q.log.consumer(ctx, q.kind)
	return errors.Join(err, wait.Sleep(ctx, retryPause))
}

// maxWaiting bounds the executors or the analyzers that can be idle at once.
const maxWaiting = 1 << 14

func queueName(kind schemas.Kind) string { return string(kind) + "s" }

func queueKinds() []schemas.Kind { return []schemas.Kind{schemas.KindJob, schemas.KindExecution} }

// consumerAPI is the subject of one of JetStream's requests about a consumer of the log.
func (l *Log) consumerAPI(verb, consumer string) string {
	return jetstream.DefaultAPIPrefix + "CONSUMER." + verb + "." + streamName(l.campaign) + "." + consumer
}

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
			_, err = request(ctx, l.link, func(ctx context.Context) (jetstream.Consumer, error) {
				return l.stream.UpdateConsumer(ctx, info.Config)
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
	err := wait.Until(ctx, retryPause, func() (done bool, err error) {
		consumer, err = request(ctx, l.link, func(ctx context.Context) (jetstream.Consumer, error) { return l.stream.Consumer(ctx, queueName(kind)) })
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

func (l *Log) createConsumer(ctx context.Context, kind schemas.Kind) (jetstream.Consumer, error) {
	floor, err := l.knownFloor(ctx, kind)
	if err != nil {
		return nil, err
	}
	return request(ctx, l.link, func(ctx context.Context) (jetstream.Consumer, error) {
		return l.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: queueName(kind), FilterSubject: schemas.Subject(l.campaign, kind), MemoryStorage: !l.remote,
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(floor) + 1,
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: l.Lease(), MaxAckPending: -1, MaxWaiting: maxWaiting,
		})
	})
}

// knownFloor is a position up to which the log itself shows that a queue has no work.
func (l *Log) knownFloor(ctx context.Context, kind schemas.Kind) (schemas.Position, error) {
	head, _, err := l.head(ctx)
	if err != nil {
		return 0, err
	}
	floor := head.Floors[kind]
	if kind != schemas.KindJob {
		return floor, nil
	}
	// The scheduler repeats the open jobs of earlier sessions.
	session, err := l.last(ctx, l.stream, schemas.Subject(l.campaign, schemas.KindCampaign))
	if session != nil {
		floor = max(floor, schemas.Position(session.Sequence))
	}
	return floor, err
}
