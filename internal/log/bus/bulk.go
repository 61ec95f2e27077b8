package bus

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"statewalk/internal/wait"
	"statewalk/schemas"
)

// An execution's body goes to the bulk stream, and its message in the log has only this header: the body's CRC-32, and
// where its parts are. JetStream gives space back at once only from the front of a stream, and readers of the small
// events need not load the bodies.
const bodyHeader = "Statewalk-Body"

// mutatedHeader marks the message of an execution whose input came from the mutator.
const mutatedHeader = "Statewalk-Mutated"

// freshness is how long after storing a body its message may still be sent to a cluster. After that, an eviction
// may have taken the body, or the server may have forgotten the message's ID, so the body is stored anew.
func (l *Log) freshness() time.Duration { return min(2*l.Lease(), duplicateWindow/2) }

// storeExecution stores an execution once, however long the cluster is away.
func (l *Log) storeExecution(ctx context.Context, data []byte, mutated bool) (uint64, error) {
	l.storing.RLock()
	defer l.storing.RUnlock()
	id, from := rand.Text(), schemas.Position(l.reached.Load())+1
	for sent := false; ; sent = true {
		start := time.Now()
		msg, err := l.storeBody(ctx, data)
		if err != nil {
			return 0, err
		}
		// An earlier attempt may have got through. The search for it follows the storing of the body, which needs a
		// quorum. Before that, a leader that is cut off could answer, and its answer would be stale.
		if sent {
			var sequence uint64
			sequence, from, err = l.findExecution(ctx, from, id)
			if sequence > 0 || err != nil {
				return sequence, err
			}
		}
		msg.Header.Set(jetstream.MsgIDHeader, id)
		if mutated {
			msg.Header.Set(mutatedHeader, "1")
		}
		fresh, cancel := ctx, context.CancelFunc(func() {})
		if l.remote {
			fresh, cancel = context.WithDeadline(ctx, start.Add(l.freshness()))
		}
		sequence, err := l.send(fresh, msg)
		cancel()
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return sequence, err
		}
	}
}

// findExecution returns the sequence of the message with an ID, or 0, and where a later search may start.
func (l *Log) findExecution(ctx context.Context, from schemas.Position, id string) (sequence uint64, next schemas.Position, err error) {
	next = from
	err = l.walkExecutions(ctx, from, func(d delivery) {
		next = d.position + 1
		if d.msg.Header.Get(jetstream.MsgIDHeader) == id {
			sequence = uint64(d.position)
		}
	})
	return sequence, next, err
}

// storeBody returns the message that refers to the stored data.
func (l *Log) storeBody(ctx context.Context, data []byte) (*nats.Msg, error) {
	header := []uint64{uint64(crc32.ChecksumIEEE(data))}
	for part := range slices.Chunk(data, chunkSize) {
		sequence, err := l.send(ctx, newMsg(schemas.BulkSubject(l.campaign), part))
		if err != nil {
			return nil, err
		}
		header = append(header, sequence)
	}
	msg := nats.NewMsg(schemas.Subject(l.campaign, schemas.KindExecution))
	msg.Header.Set(bodyHeader, formatNumbers(header))
	return msg, nil
}

// walkExecutions visits the executions' messages without fetching their bodies.
func (l *Log) walkExecutions(ctx context.Context, from schemas.Position, visit func(delivery)) error {
	_, err := l.walk(ctx, from, []schemas.Kind{schemas.KindExecution}, func(_ *cursor, d delivery) error {
		visit(d)
		return nil
	})
	return err
}

// NextMutated is the position of the first execution of a mutated input after a position, or 0.
func (l *Log) NextMutated(ctx context.Context, after schemas.Position) (schemas.Position, error) {
	for {
		msg, err := l.message(ctx, l.stream, uint64(after)+1, schemas.Subject(l.campaign, schemas.KindExecution))
		if msg == nil {
			return 0, err
		}
		after = schemas.Position(msg.Sequence)
		if msg.Header.Get(mutatedHeader) != "" {
			return after, nil
		}
	}
}

func parseBodyHeader(header nats.Header) (checksum uint64, parts []uint64, err error) {
	numbers, err := parseNumbers(header.Get(bodyHeader))
	if err != nil || len(numbers) < 2 || len(numbers) > 2+schemas.MaxEncodedSize/chunkSize || slices.Contains(numbers[1:], 0) {
		return 0, nil, fmt.Errorf("%w: it places its body at %.40q", schemas.ErrDamaged, header.Get(bodyHeader))
	}
	return numbers[0], numbers[1:], nil
}

// A bodyReader fetches bodies, a batch ahead of the one that is asked for.
type bodyReader struct {
	log *Log
	// batch is the most that one request fetches. ahead has those of the last request, by their sequence.
	batch int
	ahead map[uint64][]byte
	// unanswered is when a replica last left a request without an answer.
	unanswered time.Time
}

func (r *bodyReader) join(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	checksum, parts, err := parseBodyHeader(msg.Header)
	if err != nil {
		return nil, err
	}
	var data []byte
	for _, sequence := range parts {
		part, err := r.part(ctx, sequence)
		switch {
		case err != nil:
			return nil, err
		case len(parts) == 1:
			data = part
		default:
			data = append(data, part...)
		}
	}
	// After a power cut, the place may have been given to another body.
	if uint64(crc32.ChecksumIEEE(data)) != checksum {
		return nil, fmt.Errorf("%w: its body has the wrong checksum", schemas.ErrDamaged)
	}
	return data, nil
}

func (r *bodyReader) part(ctx context.Context, sequence uint64) ([]byte, error) {
	for retried := false; ; retried = true {
		if _, ok := r.ahead[sequence]; !ok {
			if err := r.prefetch(ctx, sequence); err != nil {
				return nil, err
			}
		}
		if data, ok := r.ahead[sequence]; ok {
			return data, nil
		}
		// The answer may have come from a replica that lags.
		if r.log.remote {
			if data, err := r.log.fromLeader(ctx, sequence); data != nil || err != nil {
				return data, err
			}
		}
		switch state, err := r.log.state(ctx, bulkName(r.log.campaign)); {
		case err != nil:
			return nil, err
		case sequence < state.FirstSeq:
			return nil, schemas.ErrEvicted
		case retried || !r.log.remote:
			return nil, fmt.Errorf("%w: its body is missing from the store, or unreadable", schemas.ErrDamaged)
		}
		// A leader that has just been elected may not have applied all that it has.
		if err := wait.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

// prefetch fills r.ahead, but may bring nothing from a cluster. A cluster gives each request to a replica at random,
// for a minute or so also to one that is cut off. So after a request without an answer, only the leader is asked.
func (r *bodyReader) prefetch(ctx context.Context, from uint64) error {
	const patience, leaderOnly = 2 * time.Second, 30 * time.Second
	if !r.log.remote {
		return r.log.retry(ctx, func(ctx context.Context) error { return r.fetch(ctx, from) })
	}
	if time.Since(r.unanswered) > leaderOnly {
		attempt, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if errors.Is(r.fetch(attempt, from), context.DeadlineExceeded) {
			r.unanswered = time.Now()
		}
	}
	return ctx.Err()
}

// fromLeader asks the stream's leader for a part, and returns nil if that is missing. It makes the request by hand,
// since jetstream's GetMsg would ask any replica of a stream that allows direct gets.
func (l *Log) fromLeader(ctx context.Context, sequence uint64) ([]byte, error) {
	msg, err := l.found(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		reply, err := l.js.Conn().RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+bulkName(l.campaign), fmt.Appendf(nil, `{"seq":%d}`, sequence))
		if err != nil {
			return nil, err
		}
		var answer struct {
			Error   *jetstream.APIError
			Message struct{ Data []byte }
		}
		if err := json.Unmarshal(reply.Data, &answer); err != nil {
			return nil, err
		}
		if answer.Error != nil {
			return nil, answer.Error
		}
		return &jetstream.RawStreamMsg{Data: answer.Message.Data}, nil
	})
	if msg == nil {
		return nil, err
	}
	return msg.Data, nil
}

// fetch uses a batched direct get, for which jetstream has no call. It ends with a status message.
func (r *bodyReader) fetch(ctx context.Context, from uint64) error {
	conn := r.log.js.Conn()
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }() // It fails only with the connection.
	batch := fmt.Appendf(nil, `{"seq":%d,"next_by_subj":%q,"batch":%d,"max_bytes":%d}`,
		from, schemas.BulkSubject(r.log.campaign), r.batch, prefetchBytes)
	r.log.pulling.Lock()
	err = conn.PublishRequest(jetstream.DefaultAPIPrefix+"DIRECT.GET."+bulkName(r.log.campaign), inbox.Subject, batch)
	r.log.pulling.Unlock()
	for r.ahead = map[uint64][]byte{}; err == nil; {
		var msg *nats.Msg
		msg, err = inbox.NextMsgWithContext(ctx)
		if err != nil || msg.Header.Get("Status") != "" {
			break
		}
		var sequence uint64
		sequence, err = strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
		r.ahead[sequence] = msg.Data
	}
	return err
}
