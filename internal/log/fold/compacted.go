package fold

import (
	"cmp"
	"slices"
	"time"

	"statewalk/internal/bug"
	"statewalk/schemas"
)

// A Compacted is a compacted log: the few records that a stage needs in order to join, in their order. Its size follows
// what the campaign has found, not how long it has run. Its zero value is that of an empty log.
type Compacted struct {
	Records []schemas.Record
	// Position is that of the last record that was applied, kept or not.
	Position schemas.Position

	// Sessions has the event that opened each session.
	Sessions []*schemas.Campaign
	// Campaign is the last of those, at the position Session. It is nil before the first.
	Campaign *schemas.Campaign
	Session  schemas.Position
	// Ready and Stopped are nil until that session has one.
	Ready   *schemas.Ready
	Stopped *schemas.Stopped
	// Bugs has the findings. Records has the first and the best event of each.
	Bugs bug.Set

	// covered is what the kept Covered events hold, and damaged has the positions that the kept SetAside events name.
	covered schemas.CoverageSet
	damaged map[schemas.Position]bool
}

// CompactedKinds lists the kinds of event that a Compacted needs.
func CompactedKinds() []schemas.Kind {
	return []schemas.Kind{
		schemas.KindCampaign, schemas.KindReady, schemas.KindStopped, schemas.KindCovered, schemas.KindFinding,
		schemas.KindCalibration, schemas.KindStateAdded, schemas.KindEpsilonChanged, schemas.KindSampling, schemas.KindSetAside,
	}
}

// Running reports whether a session has begun and is not stopped.
func (c *Compacted) Running() bool { return c.Campaign != nil && c.Ready != nil && c.Stopped == nil }

// Apply folds in the next record, and reports whether it keeps it. It drops what adds nothing or has been superseded.
func (c *Compacted) Apply(record schemas.Record) bool {
	if c.damaged == nil {
		c.damaged = map[schemas.Position]bool{}
	}
	c.Position = record.Position
	if schemas.Outdated(record.Event, c.Session) {
		return false
	}
	keep := true
	switch e := record.Event.(type) {
	case *schemas.Campaign:
		if c.Campaign != nil && c.Campaign.Base() != e.Base() {
			c.covered = schemas.CoverageSet{}
			c.drop(schemas.KindCovered)
		}
		c.Sessions = append(c.Sessions, e)
		c.Campaign, c.Session = e, record.Position
		c.Ready, c.Stopped = nil, nil
	case *schemas.Ready:
		c.Ready = e
	case *schemas.Stopped:
		keep = c.Stopped == nil
		c.Stopped = cmp.Or(c.Stopped, e)
	case *schemas.Covered:
		keep = c.Campaign != nil && c.Campaign.Base() == e.Inference && c.covered.Add(e.Coverage)
	case *schemas.Finding:
		keep = c.addFinding(e, record.Time)
	case *schemas.SetAside:
		keep = !c.damaged[e.Position]
		c.damaged[e.Position] = true
	case *schemas.Sampling:
		c.drop(schemas.KindSampling)
	default:
		keep = e.Kind().Ordered()
	}
	if keep {
		c.Records = append(c.Records, record)
	}
	return keep
}

// addFinding reports whether the event is a new finding or a better revision, which takes the place of the last.
func (c *Compacted) addFinding(finding *schemas.Finding, at time.Time) bool {
	known := c.Bugs.Add(finding, at)
	if known != nil && known.First != finding {
		c.Records = slices.DeleteFunc(c.Records, func(record schemas.Record) bool {
			earlier, ok := record.Event.(*schemas.Finding)
			return ok && earlier.Signature == finding.Signature && earlier != known.First
		})
	}
	return known != nil
}

func (c *Compacted) drop(kind schemas.Kind) {
	c.Records = slices.DeleteFunc(c.Records, func(record schemas.Record) bool { return record.Event.Kind() == kind })
}
