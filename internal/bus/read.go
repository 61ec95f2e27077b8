package bus

import (
	"context"
	"fmt"
	"slices"

	"statewalk/schemas"
)

// Read visits, in order, the events of the given kinds from position from to
// the end of the log as of the call. No kinds means all, and position 0 the
// start. It returns the position to go on from, which after an error is that of
// the first event not visited successfully. visit's error is returned as it is.
func (l *Log) Read(
	ctx context.Context, from schemas.Position, kinds []schemas.Kind, visit func(schemas.Record) error,
) (next schemas.Position, err error) {
	next = max(from, 1)
	end, err := l.end(ctx)
	if err != nil || next > end {
		return next, err
	}
	c, err := l.openCursor(ctx, next, kinds)
	if err != nil {
		return next, err
	}
	defer c.close(ctx)
	for c.pending > 0 && next <= end {
		d, err := c.advance(ctx)
		if err != nil {
			return next, err
		}
		if d.position > end {
			break
		}
		if err := l.deliver(ctx, d, kinds, visit); err != nil {
			return d.position, err
		}
		next = d.position + 1
	}
	return end + 1, nil
}

// Follow is Read without an end: it returns ctx's error, visit's, or the log's.
// visit may publish, and may block for any time.
func (l *Log) Follow(
	ctx context.Context, from schemas.Position, kinds []schemas.Kind, visit func(schemas.Record) error,
) error {
	c, err := l.openCursor(ctx, max(from, 1), kinds)
	if err != nil {
		return err
	}
	defer c.close(ctx)
	for {
		d, err := c.advance(ctx)
		if err != nil {
			return err
		}
		if err := l.deliver(ctx, d, kinds, visit); err != nil {
			return err
		}
	}
}

func (l *Log) deliver(ctx context.Context, d delivery, kinds []schemas.Kind, visit func(schemas.Record) error) error {
	var event schemas.Event
	data, err := l.join(ctx, d.msg)
	if err == nil {
		event, err = schemas.Decode(data)
	}
	if err != nil {
		return fmt.Errorf("read the event at position %d of the log: %w", d.position, err)
	}
	// The ordered kinds share a subject, so the server cannot tell them apart.
	if len(kinds) > 0 && !slices.Contains(kinds, event.Kind()) {
		return nil
	}
	if event.Kind().Ordered() {
		l.sawOrdered(d.position)
	}
	return visit(schemas.Record{Position: d.position, Time: d.time, Event: event})
}

func (l *Log) subjects(kinds []schemas.Kind) []string {
	if len(kinds) == 0 {
		kinds = schemas.Kinds()
	}
	var subjects []string
	for _, kind := range kinds {
		subjects = append(subjects, schemas.Subject(l.campaign, kind))
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}
