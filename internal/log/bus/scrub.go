package bus

import (
	"context"
	"fmt"
	"sort"

	"statewalk/schemas"
)

// errLost is for a message that failed the store's own checksum. The server passes
// over it without a word, so it shows only as a gap to a reader of all subjects.
var errLost = fmt.Errorf("%w: the store cannot read it", schemas.ErrDamaged)

// gap lists the positions that the cursor passed over. For a reader of all subjects, those are lost.
func (d delivery) gap() (lost []schemas.Stored) {
	for position := d.passed; position < d.position; position++ {
		lost = append(lost, schemas.Stored{Position: position, Time: d.time, Err: errLost})
	}
	return lost
}

// Scrub finds the messages from a position on that are lost, so that readers of
// some kinds get a SetAside for them too. Call it before the Log is used concurrently.
func (l *Log) Scrub(ctx context.Context, from schemas.Position) error {
	l.lost = nil
	last := delivery{position: max(from, 1) - 1}
	end, err := l.walk(ctx, from, nil, func(_ *cursor, d delivery) error {
		l.lost, last = append(l.lost, d.gap()...), d
		return nil
	})
	if err == nil {
		l.lost = append(l.lost, delivery{passed: last.position + 1, position: end, time: last.time}.gap()...)
	}
	return err
}

func (l *Log) lostBetween(from, end schemas.Position) []schemas.Stored {
	index := func(position schemas.Position) int {
		return sort.Search(len(l.lost), func(i int) bool { return l.lost[i].Position >= position })
	}
	return l.lost[index(min(from, end)):index(end)]
}

func visitAll(lost []schemas.Stored, visit func(schemas.Stored) error) error {
	for _, stored := range lost {
		if err := visit(stored); err != nil {
			return err
		}
	}
	return nil
}
