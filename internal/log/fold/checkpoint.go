package fold

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"statewalk/internal/log/bus"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// The folds of a checkpoint have a version in their name. One of another
// version is passed over, and made again from the log.
const (
	version   = 6
	briefFold = "brief"
	tallyFold = "tally"
)

func foldName(fold string) string { return fmt.Sprint(fold, "-", version, "-", scheduler.SavedVersion) }

type savedCompacted struct {
	Position schemas.Position
	Records  []savedRecord
}

type savedRecord struct {
	Position schemas.Position
	Time     time.Time
	Event    []byte
}

type savedCampaign struct {
	Compacted savedCompacted
	Scheduler *scheduler.Scheduler
	Counts    Counts
}

func (b *Compacted) save() (savedCompacted, error) {
	saved := savedCompacted{Position: b.Position}
	for _, record := range b.Records {
		data, err := schemas.Encode(record.Event)
		if err != nil {
			return saved, err
		}
		saved.Records = append(saved.Records, savedRecord{record.Position, record.Time, data})
	}
	return saved, nil
}

// restore returns nil for a checkpoint that is unreadable.
func (saved savedCompacted) restore() *Compacted {
	b := new(Compacted)
	for _, record := range saved.Records {
		event, err := schemas.Decode(record.Event)
		if err != nil {
			return nil
		}
		b.Apply(schemas.Record{Position: record.Position, Time: record.Time, Event: event})
	}
	b.Position = saved.Position
	return b
}

// A Snapshot is a Campaign that is ready to be saved, while the Campaign goes on.
type Snapshot struct {
	at    schemas.Record
	folds map[string][]byte
}

// Snapshot returns nil if no record has been applied since the Campaign was loaded.
// The jobs that its Scheduler has returned must be in the log.
func (t *Campaign) Snapshot() (*Snapshot, error) {
	if t.last.Position == 0 {
		return nil, nil
	}
	brief, err := t.Compacted.save()
	var small, whole bytes.Buffer
	err = errors.Join(err, gob.NewEncoder(&small).Encode(brief), gob.NewEncoder(&whole).Encode(savedCampaign{brief, t.Scheduler, t.Counts}))
	return &Snapshot{t.last, map[string][]byte{foldName(briefFold): small.Bytes(), foldName(tallyFold): whole.Bytes()}}, err
}

// Save makes it the log's checkpoint. A nil Snapshot has nothing to save.
func (s *Snapshot) Save(ctx context.Context, log *bus.Log) error {
	if s == nil {
		return nil
	}
	return log.SaveCheckpoint(ctx, s.at, s.folds)
}

// Scrub looks for lost messages in the part of the log that Load and LoadCompacted will read.
func Scrub(ctx context.Context, log *bus.Log) error {
	position, err := log.Checkpointed(ctx, foldName(tallyFold))
	if err != nil {
		return err
	}
	return log.Scrub(ctx, position+1)
}

// Load returns the Campaign of the whole log, from its checkpoint and the records after that.
func Load(ctx context.Context, log *bus.Log) (*Campaign, error) {
	data, err := log.LoadCheckpoint(ctx, foldName(tallyFold))
	if err != nil {
		return nil, err
	}
	t := decode(data)
	_, err = log.Read(ctx, t.Position()+1, Kinds(), func(record schemas.Record) error {
		t.Apply(record)
		return nil
	})
	return t, err
}

// decode returns an empty Campaign for a checkpoint that is unreadable.
func decode(data []byte) *Campaign {
	// gob leaves an empty map as it finds it.
	saved := savedCampaign{Scheduler: scheduler.New(), Counts: New().Counts}
	if gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) == nil {
		if brief := saved.Compacted.restore(); brief != nil {
			return &Campaign{Scheduler: saved.Scheduler, Compacted: brief, Counts: saved.Counts}
		}
	}
	return New()
}

// LoadCompacted is Load for the Compacted alone.
func LoadCompacted(ctx context.Context, log *bus.Log) (*Compacted, error) {
	data, err := log.LoadCheckpoint(ctx, foldName(briefFold))
	if err != nil {
		return nil, err
	}
	var saved savedCompacted
	var b *Compacted
	if gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) == nil {
		b = saved.restore()
	}
	if b == nil {
		b = new(Compacted)
	}
	return b, b.CatchUp(ctx, log)
}

// CatchUp applies the rest of the log.
func (b *Compacted) CatchUp(ctx context.Context, log *bus.Log) error {
	next, err := log.Read(ctx, b.Position+1, CompactedKinds(), func(record schemas.Record) error {
		b.Apply(record)
		return nil
	})
	b.Position = next - 1
	return err
}
