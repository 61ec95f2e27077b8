package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"statewalk/schemas"
)

// An execution gets exactly one sequence, however late a second analyzer comes with it. A subject for each execution
// would do that too, but the server keeps every subject in memory. So sequences share lanes, and each says in a header
// which executions its lane has answered last.
const (
	sourceHeader = "Statewalk-Source"
	// highestHeader lists the lane's highest sources so far, in rising order.
	highestHeader = "Statewalk-Highest"
	highestKept   = 4
)

// A lane is what this process last knew of one LaneSubject: the sequence and the highestHeader of its last message.
type lane struct {
	sync.Mutex
	last    uint64
	highest []uint64
	// alone says that nobody else wrote here before our last message, so last is likely to hold.
	alone bool
}

// storeOnce stores the StateSequence of the execution at source. If that has one already, it returns 0.
func (l *Log) storeOnce(ctx context.Context, msg *nats.Msg, source schemas.Position) (uint64, error) {
	msg.Subject = schemas.LaneSubject(l.campaign, source)
	msg.Header.Set(sourceHeader, fmt.Sprint(source))
	n := &l.lanes[source%schemas.Lanes]
	n.Lock()
	defer n.Unlock()
	for known := n.last; ; n.alone = false {
		if !n.alone {
			if err := l.refresh(ctx, n, msg.Subject); err != nil {
				return 0, err
			}
		}
		if answered, err := l.answered(ctx, n, msg.Subject, uint64(source)); answered || err != nil {
			return 0, err
		}
		highest := slices.Sorted(slices.Values(append(slices.Clip(n.highest), uint64(source))))
		highest = highest[max(len(highest)-highestKept, 0):]
		msg.Header.Set(highestHeader, formatNumbers(highest))
		sequence, err := l.storeAfter(ctx, l.stream, msg, n.last)
		if err == nil {
			n.alone, n.last, n.highest = n.last == known, sequence, highest
		}
		if !errors.Is(err, ErrConflict) {
			return sequence, err
		}
	}
}

func (l *Log) refresh(ctx context.Context, n *lane, subject string) error {
	last, err := l.last(ctx, l.stream, subject)
	if last == nil {
		return err
	}
	highest, _ := parseNumbers(last.Header.Get(highestHeader)) // Of a damaged header, the rest counts.
	n.last, n.highest = last.Sequence, highest[:min(len(highest), highestKept)]
	return nil
}

// answered reports whether the lane has a sequence for source, as of its last message. The header tells for a
// recent source. For an older one, the lane is searched.
func (l *Log) answered(ctx context.Context, n *lane, subject string, source uint64) (bool, error) {
	if len(n.highest) < highestKept || source >= n.highest[0] {
		return slices.Contains(n.highest, source), nil
	}
	// A sequence comes after its execution.
	for at := source; at < n.last; {
		msg, err := l.message(ctx, l.stream, at+1, subject)
		if msg == nil {
			return false, err
		}
		at = msg.Sequence
		if msg.Header.Get(sourceHeader) == fmt.Sprint(source) {
			return true, nil
		}
	}
	return false, nil
}
