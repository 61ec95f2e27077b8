package bus

import (
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"statewalk/schemas"
)

// Only the last chunk of an event goes to the event's subject, with a header that lists the positions of the others. So
// an event appears all at once or never, and a reader can start anywhere and holds no partial events.
const (
	// chunkSize stays below NATS's default payload limit of 1 MiB, also in base64.
	chunkSize    = 512 << 10
	chunksHeader = "Statewalk-Chunks"
)

// split stores all chunks but the last, which it returns.
func (l *Log) split(ctx context.Context, kind schemas.Kind, data []byte) (*nats.Msg, error) {
	var positions []uint64
	for ; len(data) > chunkSize; data = data[chunkSize:] {
		sequence, err := l.store(ctx, newMsg(schemas.ChunkSubject(l.campaign, kind), data[:chunkSize]))
		if err != nil {
			return nil, err
		}
		positions = append(positions, sequence)
	}
	last := newMsg(schemas.Subject(l.campaign, kind), data)
	if len(positions) > 0 {
		last.Header.Set(chunksHeader, formatNumbers(positions))
	}
	return last, nil
}

// join returns the encoded event that last completes.
func (l *Log) join(ctx context.Context, last *nats.Msg) ([]byte, error) {
	positions, err := parseNumbers(last.Header.Get(chunksHeader))
	switch {
	case err != nil || slices.Contains(positions, 0):
		return nil, fmt.Errorf("%w: it lists the chunks %.40q", schemas.ErrDamaged, last.Header.Get(chunksHeader))
	case len(positions) == 0:
		return last.Data, nil
	case len(positions) > schemas.MaxEncodedSize/chunkSize:
		return nil, fmt.Errorf("%w: it lists %d chunks", schemas.ErrTooLarge, len(positions))
	}
	data := make([]byte, 0, len(positions)*chunkSize+len(last.Data))
	for _, sequence := range positions {
		chunk, err := l.message(ctx, l.stream, sequence, "")
		switch {
		case err != nil:
			return nil, fmt.Errorf("fetch its chunk at position %d: %w", sequence, err)
		case chunk == nil || len(chunk.Data) != chunkSize:
			return nil, fmt.Errorf("%w: its chunk at position %d is missing", schemas.ErrDamaged, sequence)
		}
		data = append(data, chunk.Data...)
	}
	return append(data, last.Data...), nil
}
