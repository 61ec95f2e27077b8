package schemas

import (
	"slices"
	"time"
)

// A Loss counts the mutated inputs that could not be run in place for one reason, and the time that they took instead.
type Loss struct {
	// Reason is a clause. It may have text from the server's process.
	Reason string        `msgpack:"reason"`
	Inputs int64         `msgpack:"inputs"`
	Time   time.Duration `msgpack:"time"`
}

// Losses has one Loss for each reason.
type Losses []Loss

// These bound Losses. Further reasons are counted as otherReasons.
const (
	maxReasons, maxReasonSize = 64, 256
	otherReasons              = "other reasons"
)

// Add counts a loss under its reason.
func (l *Losses) Add(loss Loss) {
	reason := loss.Reason[:min(len(loss.Reason), maxReasonSize)]
	index := func() int { return slices.IndexFunc(*l, func(known Loss) bool { return known.Reason == reason }) }
	if len(*l) >= maxReasons && index() < 0 {
		reason = otherReasons
	}
	if index() < 0 {
		*l = append(*l, Loss{Reason: reason})
	}
	total := &(*l)[index()]
	total.Inputs += max(loss.Inputs, 0)
	total.Time += max(loss.Time, 0)
}
