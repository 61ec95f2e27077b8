package bus

import (
	"context"
	"fmt"
	"sort"
	"time"

	"statewalk/schemas"
)

// A loss is a message that failed the store's own checksum. The server passes
// over it without a word, so it shows only as a gap to a reader of all subjects.
type loss struct {
	position schemas.Position
	// time is that of a message beside it.
	time time.Time
}

// gap lists the positions that the cursor passed over. For a reader of all subjects, those are lost.
func (d delivery) gap() (lost []loss) {
	for position := d.passed; position < d.position; position++ {
		lost = append(lost, loss{position, d.time})
	}
	return lost
}

// Scrub finds the messages from a position on that are lost, so that readers of
// some kinds get a SetAside for them too. Call it before the Log is used concurrently.
func (l *Log) Scrub(ctx context.Context, from schemas.Position) error {
	l.lost = nil
	last := delivery{position: max(from, 1) - 1}
	end, err := l.walk(ctx, from, nil, func(_ *cursor, d delivery) (schemas.Position, error) {
		l.lost, last = append(l.lost, d.gap()...), d
		return 0, nil
	})
	if err == nil {
		l.lost = append(l.lost, delivery{passed: last.position + 1, position: end, time: last.time}.gap()...)
	}
	return err
}

func (l *Log) lostBetween(from, end schemas.Position) []loss {
	index := func(position schemas.Position) int {
		return sort.Search(len(l.lost), func(i int) bool { return l.lost[i].position >= position })
	}
	return l.lost[index(min(from, end)):index(end)]
}

func visitLost(lost []loss, visit func(schemas.Stored) error) (failed schemas.Position, err error) {
	for _, l := range lost {
		cause := fmt.Errorf("%w: the store cannot read it", schemas.ErrDamaged)
		if err := visit(schemas.Stored{Position: l.position, Time: l.time, Err: cause}); err != nil {
			return l.position, err
		}
	}
	return 0, nil
}
