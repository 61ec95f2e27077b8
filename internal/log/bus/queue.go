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

// A Queue takes a share of the jobs or the executions. What is not acknowledged
// goes to another Queue once this one has been silent for the lease. It is not
// safe for concurrent use, but its deliveries may be acknowledged anywhere.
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
	held    sync.Map
	closed  chan struct{}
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
func (l *Log) Queue(ctx context.Context, kind schemas.Kind, batch int) (*Queue, error) {
	q := &Queue{log: l, kind: kind, batch: batch, arrived: make(chan *nats.Msg, batch+1), closed: make(chan struct{})}
	q.bodies.log = l
	if _, err := l.consumer(ctx, kind); err != nil {
		return nil, err
	}
	conn := l.js.Conn()
	var err error
	q.inbox, err = conn.Subscribe(conn.NewInbox()+".*", func(msg *nats.Msg) {
		if msg.Reply != "" {
			q.held.Store(msg.Reply, nil)
		}
		select {
		case q.arrived <- msg:
		case <-q.closed:
		}
	})
	if err != nil {
		return nil, err
	}
	q.keeping.Go(q.keepAlive)
	return q, nil
}

// keepAlive renews the claim on the held messages. +WPI is JetStream's "work in progress".
func (q *Queue) keepAlive() {
	for {
		select {
		case <-q.closed:
			return
		case <-time.After(min(q.log.Lease()/4, time.Second)):
			if q.log.Lease() < endlessLease {
				q.answerAll("+WPI")
			}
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
	close(q.closed)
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
	subject := jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + streamName(q.log.campaign) + "." + queueName(q.kind)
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
