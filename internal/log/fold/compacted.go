package fold

import (
	"slices"
	"time"

	"statewalk/internal/bug"
	"statewalk/schemas"
)

// A Compacted is the few records of a log that a stage needs in order to join, in
// order. Its size follows what the campaign has found, not how long it has run.
// Its zero value is that of an empty log.
type Compacted struct {
	Records []schemas.Record
	// Position is the last one that was looked at.
	Position schemas.Position

	// Campaign is the last session's, at the position Session. It is nil before the first.
	Campaign *schemas.Campaign
	Session  schemas.Position
	// Ready and Stopped are nil until that session has one.
	Ready   *schemas.Ready
	Stopped *schemas.Stopped
	// Bugs has the findings. Records has the first and the best event of each.
	Bugs bug.Set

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
func (b *Compacted) Running() bool { return b.Campaign != nil && b.Ready != nil && b.Stopped == nil }

// Apply reports whether it keeps the record.
func (b *Compacted) Apply(record schemas.Record) bool {
	if b.damaged == nil {
		b.damaged = map[schemas.Position]bool{}
	}
	b.Position = record.Position
	if schemas.Outdated(record.Event, b.Session) {
		return false
	}
	keep := true
	switch e := record.Event.(type) {
	case *schemas.Campaign:
		if b.Campaign != nil && b.Campaign.Base() != e.Base() {
			b.covered = schemas.CoverageSet{}
			b.drop(schemas.KindCovered)
		}
		b.Campaign, b.Session, b.Ready, b.Stopped = e, record.Position, nil, nil
	case *schemas.Ready:
		b.Ready = e
	case *schemas.Stopped:
		keep = b.Stopped == nil
		if keep {
			b.Stopped = e
		}
	case *schemas.Covered:
		keep = b.Campaign != nil && b.Campaign.Base() == e.Inference && b.covered.Add(e.Coverage)
	case *schemas.Finding:
		keep = b.addFinding(e, record.Time)
	case *schemas.SetAside:
		keep, b.damaged[e.Position] = !b.damaged[e.Position], true
	case *schemas.Sampling:
		b.drop(schemas.KindSampling)
	default:
		keep = e.Kind().Ordered()
	}
	if keep {
		b.Records = append(b.Records, record)
	}
	return keep
}

func (b *Compacted) addFinding(finding *schemas.Finding, at time.Time) bool {
	known := b.Bugs.Add(finding, at)
	if known != nil && known.First != finding {
		b.Records = slices.DeleteFunc(b.Records, func(record schemas.Record) bool {
			earlier, ok := record.Event.(*schemas.Finding)
			return ok && earlier.Signature == finding.Signature && earlier != known.First
		})
	}
	return known != nil
}

func (b *Compacted) drop(kind schemas.Kind) {
	b.Records = slices.DeleteFunc(b.Records, func(record schemas.Record) bool { return record.Event.Kind() == kind })
}
