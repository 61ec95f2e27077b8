package ui

import (
	"context"
	"errors"
	"maps"
	"slices"

	"statewalk/internal/log/history"
	"statewalk/schemas"
)

// nearby is how many positions are cheaper to read through than to skip by starting another read.
const nearby = 500

// A hearing is what the server said to one input and how its places changed, or why that is not known.
type hearing struct {
	replies []string
	changes [][]assignment
	missing string
}

// A replyBook has the replies to the inputs of the corpus, by their IDs. They
// are in the bulky Execution events, so it reads only those that are looked up.
type replyBook struct {
	sources map[int]schemas.Position
	heard   map[int]hearing
	wanted  map[int]bool
	changes *changeReader
	// trouble is why the archive could not be read, if so.
	trouble error
}

func newReplyBook(build string) *replyBook {
	return &replyBook{sources: map[int]schemas.Position{}, heard: map[int]hearing{}, wanted: map[int]bool{}, changes: newChangeReader(build, nil)}
}

// under returns the book for an inference. With other places, it has to read the executions again.
func (b *replyBook) under(learned *schemas.Learned) *replyBook {
	if learned == b.changes.learned {
		return b
	}
	next := newReplyBook(b.changes.build)
	next.sources, next.changes = b.sources, newChangeReader(b.changes.build, learned)
	return next
}

func (b *replyBook) lookUp(entry int) hearing {
	heard, known := b.heard[entry]
	if !known {
		b.wanted[entry], heard.missing = true, "The replies have not been read yet."
	}
	return heard
}

// retry forgets the failures, whose cause may have passed.
func (b *replyBook) retry() {
	b.trouble = nil
	maps.DeleteFunc(b.heard, func(_ int, heard hearing) bool { return heard.missing != "" })
}

// fetch reads what has been looked up, and reports whether there was any.
func (b *replyBook) fetch(ctx context.Context, h *history.History, work shift) (busy bool, err error) {
	entries := map[schemas.Position]int{}
	for entry := range b.wanted {
		if source, known := b.sources[entry]; known {
			entries[source] = entry
		}
	}
	if len(entries) == 0 {
		return false, nil
	}
	if err := b.changes.prepare(ctx, h); err != nil {
		return true, err
	}
	evicted := new(schemas.Evicted)
	if h.Log != nil {
		evicted, err = h.Log.Evicted(ctx)
		if err != nil {
			return true, err
		}
	}
	positions := slices.Sorted(maps.Keys(entries))
	gone, _ := slices.BinarySearch(positions, evicted.Through+1)
	if gone < len(positions) {
		if err := b.read(ctx, h, positions[gone:], entries, work); err != nil || work.over() {
			return true, err
		}
	}
	// The page is of use without the archive.
	if b.trouble == nil {
		b.trouble = b.read(ctx, h, positions[:gone], entries, work)
	}
	if b.trouble != nil {
		for _, position := range positions[:gone] {
			if entry := entries[position]; b.wanted[entry] {
				b.note(entry, hearing{missing: "The replies are not available: " + showError(b.trouble)})
			}
		}
	}
	return true, ctx.Err()
}

// read gets at least the first of the positions, which are in order.
func (b *replyBook) read(ctx context.Context, h *history.History, positions []schemas.Position, entries map[schemas.Position]int, work shift) error {
	for len(positions) > 0 {
		run := 1
		for run < len(positions) && positions[run]-positions[run-1] <= nearby {
			run++
		}
		err := h.Read(ctx, positions[0], positions[run-1], func(stored schemas.Stored) error {
			entry, wanted := entries[stored.Position]
			if !wanted {
				return nil
			}
			b.note(entry, b.hear(stored))
			if work.over() {
				return errEnough
			}
			return nil
		})
		if errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
		for _, position := range positions[:run] {
			if entry := entries[position]; b.wanted[entry] {
				b.note(entry, hearing{missing: "The replies are not available: the log has lost the execution."})
			}
		}
		positions = positions[run:]
	}
	return nil
}

func (b *replyBook) note(entry int, heard hearing) {
	b.heard[entry] = heard
	delete(b.wanted, entry)
}

func (b *replyBook) hear(stored schemas.Stored) hearing {
	record, _ := stored.Record() // One of a newer format has no event.
	if execution, ok := record.Event.(*schemas.Execution); ok {
		return hearing{replies: showReplies(execution.Replies), changes: b.changes.read(execution)}
	}
	return hearing{missing: "The replies are not available: the execution's event is damaged."}
}
