package ui

import (
	"context"
	"errors"
	"slices"
	"time"

	"statewalk/internal/log/fold"
	"statewalk/internal/log/history"
	"statewalk/schemas"
)

// errEnough ends a read before the log does.
var errEnough = errors.New("enough has been read")

// readFrom visits the records that a fold needs until visit returns false, and reports whether it got to the end.
func readFrom(ctx context.Context, h *history.History, from schemas.Position, visit func(schemas.Record) bool) (whole bool, err error) {
	kinds := fold.Kinds()
	step := func(record schemas.Record) error {
		if !visit(record) {
			return errEnough
		}
		return nil
	}
	if h.Log != nil {
		_, err = h.Log.Read(ctx, from, kinds, step)
	} else {
		err = readArchive(ctx, h, from, kinds, step)
	}
	if errors.Is(err, errEnough) {
		return false, nil
	}
	return err == nil, err
}

func readArchive(ctx context.Context, h *history.History, from schemas.Position, kinds []schemas.Kind, visit func(schemas.Record) error) error {
	end, err := h.End(ctx)
	if err != nil || end < from {
		return err
	}
	return h.Read(ctx, from, end, func(stored schemas.Stored) error {
		if stored.Err == nil && !slices.Contains(kinds, stored.Kind) {
			return nil
		}
		record, err := stored.Record()
		if err != nil {
			return err
		}
		return visit(record)
	})
}

// A deadline says when some work is to pause. The zero deadline never passes.
type deadline time.Time

func deadlineIn(length time.Duration) deadline { return deadline(time.Now().Add(length)) }

func (d deadline) passed() bool { return !time.Time(d).IsZero() && time.Now().After(time.Time(d)) }
