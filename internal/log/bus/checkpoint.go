package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"statewalk/schemas"
)

// maxParts bounds one fold of a checkpoint to 2 GiB.
const maxParts = 4096

// A head lists the parts of a checkpoint. It is stored after them, so a checkpoint appears whole or not at all.
type head struct {
	Position schemas.Position `json:"position"`
	// Nanoseconds is the time of the event at Position. After a power cut, the log may have another there.
	Nanoseconds int64             `json:"nanoseconds"`
	Folds       map[string][]part `json:"folds"`
	// Floors has each queue's QueueState.Floor, from which a consumer that was lost starts again.
	Floors map[schemas.Kind]schemas.Position `json:"floors"`
}

// A part is up to chunkSize bytes of a fold, compressed if that helps.
type part struct {
	Sequence uint64 `json:"sequence"`
	Size     int    `json:"size"`
	Checksum uint32 `json:"checksum"`
}

// head returns the latest head, or the zero head if that is damaged or of events that the log has lost.
// sequence is its place in the stream in either case.
func (l *Log) head(ctx context.Context) (h head, sequence uint64, err error) {
	msg, err := l.last(ctx, l.checkpoints, schemas.CheckpointSubject(l.campaign, "head"))
	if msg == nil {
		return head{}, 0, err
	}
	if json.Unmarshal(msg.Data, &h) == nil && h.Position > 0 {
		var event *jetstream.RawStreamMsg
		event, err = l.message(ctx, l.stream, uint64(h.Position), "")
		if event != nil && event.Time.UnixNano() == h.Nanoseconds {
			return h, msg.Sequence, nil
		}
	}
	return head{}, msg.Sequence, err
}

// SaveCheckpoint replaces the checkpoint by the named folds of the log up to a
// record. It gives ErrConflict if another is saved meanwhile.
func (l *Log) SaveCheckpoint(ctx context.Context, at schemas.Record, folds map[string][]byte) error {
	if err := l.saveCheckpoint(ctx, at, folds); err != nil {
		return fmt.Errorf("save a checkpoint: %w", err)
	}
	return nil
}

func (l *Log) saveCheckpoint(ctx context.Context, at schemas.Record, folds map[string][]byte) error {
	_, previous, err := l.head(ctx)
	if err := errors.Join(err, l.checkRoom()); err != nil {
		return err
	}
	h := head{Position: at.Position, Nanoseconds: at.Time.UnixNano(), Folds: map[string][]part{}, Floors: map[schemas.Kind]schemas.Position{}}
	for _, kind := range queueKinds() {
		state, err := l.QueueState(ctx, kind)
		if err != nil {
			return err
		}
		h.Floors[kind] = min(state.Floor, at.Position)
	}
	for name, fold := range folds {
		h.Folds[name], err = l.storeParts(ctx, fold)
		if err != nil {
			return err
		}
	}
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	msg := newMsg(schemas.CheckpointSubject(l.campaign, "head"), data)
	if _, err := l.storeAfter(ctx, l.checkpoints, msg, previous); err != nil || previous == 0 {
		return err
	}
	return l.purge(ctx, l.checkpoints, previous+1)
}

func (l *Log) storeParts(ctx context.Context, fold []byte) (parts []part, err error) {
	if len(fold) > maxParts*chunkSize {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(fold), maxParts*chunkSize)
	}
	for data := range slices.Chunk(fold, chunkSize) {
		p := part{Size: len(data), Checksum: crc32.ChecksumIEEE(data)}
		compressed, err := schemas.Compress(data)
		if err == nil {
			p.Sequence, err = l.store(ctx, newMsg(schemas.CheckpointSubject(l.campaign, "part"), compressed))
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// purge removes the messages before a sequence. That must not be 0, which JetStream takes for "all".
func (l *Log) purge(ctx context.Context, stream jetstream.Stream, end uint64) error {
	return l.retry(ctx, func(ctx context.Context) error { return stream.Purge(ctx, jetstream.WithPurgeSequence(end)) })
}

// Checkpointed is the position up to which the checkpoint has the named fold, or 0.
func (l *Log) Checkpointed(ctx context.Context, name string) (schemas.Position, error) {
	h, _, err := l.head(ctx)
	if h.Folds[name] == nil {
		return 0, err
	}
	return h.Position, nil
}

// LoadCheckpoint returns the named fold, or nil if it is missing or damaged: the log can make it again.
func (l *Log) LoadCheckpoint(ctx context.Context, name string) ([]byte, error) {
	for tried := uint64(0); ; {
		h, sequence, err := l.head(ctx)
		if err != nil || sequence == tried || len(h.Folds[name]) > maxParts {
			return nil, err
		}
		// Parts also go missing when a newer checkpoint takes their place.
		if fold, err := l.loadParts(ctx, h.Folds[name]); fold != nil || err != nil {
			return fold, err
		}
		tried = sequence
	}
}

func (l *Log) loadParts(ctx context.Context, parts []part) (fold []byte, err error) {
	for _, p := range parts {
		if p.Size > chunkSize || p.Sequence == 0 {
			return nil, nil
		}
		msg, err := l.message(ctx, l.checkpoints, p.Sequence, "")
		if msg == nil {
			return nil, err
		}
		data := msg.Data
		if len(data) < p.Size {
			data, _ = schemas.Decompress(data, p.Size)
		}
		if len(data) != p.Size || crc32.ChecksumIEEE(data) != p.Checksum {
			return nil, nil
		}
		fold = append(fold, data...)
	}
	return fold, nil
}
