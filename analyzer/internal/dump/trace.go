package dump

import (
	"fmt"

	"statewalk/schemas"
)

// StateSnapshots lists the snapshots that show the state after a message: the
// one taken when the server waited, or else when it replied.
func StateSnapshots(t *schemas.Trace, delivered int) []int {
	var states []int
	for i, s := range t.Snapshots {
		isLast := i+1 == len(t.Snapshots) || t.Snapshots[i+1].Message != s.Message
		if isLast && s.Message >= 1 && s.Message <= delivered {
			states = append(states, i)
		}
	}
	return states
}

// Check rejects what Trace.Walk does not.
func Check(t *schemas.Trace) error {
	previous := schemas.Snapshot{}
	for i, s := range t.Snapshots {
		if s.Moment != schemas.MomentSend && s.Moment != schemas.MomentWait {
			return fmt.Errorf("snapshot %d has the unknown moment %d", i, s.Moment)
		}
		if s.Message < previous.Message || s.Message == previous.Message && s.Moment <= previous.Moment {
			return fmt.Errorf("snapshot %d, of message %d, is out of order", i, s.Message)
		}
		previous = s
	}
	for i, r := range t.Regions {
		if r.First < 0 || r.End < r.First || r.Address+r.Size < r.Address {
			return fmt.Errorf("region %d has an impossible lifetime or size", i)
		}
	}
	return nil
}
