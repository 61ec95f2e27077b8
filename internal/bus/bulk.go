package bus

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"statewalk/schemas"
)

// An execution's body goes to the bulk stream, and its message in the log has
// only this header: the body's CRC-32, and where its parts are. JetStream gives
// space back at once only from the front of a stream, and readers of the small
// events need not load the bodies.
const bodyHeader = "Statewalk-Body"

// storeBody returns the message that refers to the stored data.
func (l *Log) storeBody(ctx context.Context, kind schemas.Kind, data []byte) (*nats.Msg, error) {
	header := fmt.Append(nil, crc32.ChecksumIEEE(data))
	for part := range slices.Chunk(data, chunkSize) {
		msg := nats.NewMsg(schemas.BulkSubject(l.campaign))
		msg.Data = part
		sequence, err := l.store(ctx, msg)
		if err != nil {
			return nil, err
		}
		header = fmt.Append(header, " ", sequence)
	}
	msg := nats.NewMsg(schemas.Subject(l.campaign, kind))
	msg.Header.Set(bodyHeader, string(header))
	return msg, nil
}

func parseBodyHeader(header nats.Header) (checksum uint64, parts []uint64, err error) {
	fields := strings.Fields(header.Get(bodyHeader))
	numbers := make([]uint64, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		numbers[i], err = strconv.ParseUint(fields[i], 10, 64)
	}
	if err != nil || len(numbers) < 2 || len(numbers) > 2+schemas.MaxEncodedSize/chunkSize || slices.Contains(numbers[1:], 0) {
		return 0, nil, fmt.Errorf("%w: it places its body at %.40q", schemas.ErrDamaged, header.Get(bodyHeader))
	}
	return numbers[0], numbers[1:], nil
}

// A bodyReader fetches bodies, a batch ahead of the one that is asked for.
type bodyReader struct {
	log   *Log
	ahead map[uint64][]byte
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
	if _, ok := r.ahead[sequence]; !ok {
		if err := r.fetch(ctx, sequence); err != nil {
			return nil, err
		}
	}
	if data, ok := r.ahead[sequence]; ok {
		return data, nil
	}
	switch state, err := r.log.state(ctx, bulkName(r.log.campaign)); {
	case err != nil:
		return nil, err
	case sequence < state.FirstSeq:
		return nil, schemas.ErrEvicted
	}
	return nil, fmt.Errorf("%w: its body is missing from the store, or unreadable", schemas.ErrDamaged)
}

// fetch uses a batched direct get, for which jetstream has no call. It ends with a status message.
func (r *bodyReader) fetch(ctx context.Context, from uint64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn := r.log.js.Conn()
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }() // It fails only with the connection.
	request := fmt.Appendf(nil, `{"seq":%d,"next_by_subj":%q,"batch":%d,"max_bytes":%d}`,
		from, schemas.BulkSubject(r.log.campaign), prefetchMessages, prefetchBytes)
	r.log.pulling.Lock()
	err = conn.PublishRequest(jetstream.DefaultAPIPrefix+"DIRECT.GET."+bulkName(r.log.campaign), inbox.Subject, request)
	r.log.pulling.Unlock()
	for r.ahead = map[uint64][]byte{}; err == nil; {
		var msg *nats.Msg
		if msg, err = inbox.NextMsgWithContext(ctx); err != nil || msg.Header.Get("Status") != "" {
			break
		}
		var sequence uint64
		sequence, err = strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
		r.ahead[sequence] = msg.Data
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the store did not answer")
	}
	return err
}
