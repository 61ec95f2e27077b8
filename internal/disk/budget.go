package disk

import (
	"errors"
	"fmt"
)

const (
	// DefaultBudget is what a campaign's folder may take unless the user says otherwise.
	DefaultBudget Size = 20 << 30
	// MinBudget is a few of the blocks in which the log gives space back.
	MinBudget Size = 16 << 20
	// Reserve is left free on the disk, for a session to end in.
	Reserve Size = 24 << 20
)

// Shares of the limit.
const (
	// Below evictAt the log keeps its executions, so that a small campaign
	// replays with no ClickHouse. Less than evictStep is not worth an eviction.
	evictAt, evictStep = 0.25, 0.01
	// Sampling resumes at a lower share than it stops at, so that it does not go on and off all the time.
	stopSamplingAt, resumeSamplingAt = 0.75, 0.6
	// fullAt leaves room for the jobs under way.
	fullAt = 0.95
)

// ErrFull ends a session that can be resumed once there is room.
var ErrFull = errors.New("the campaign has stopped for lack of disk space, with nothing lost")

// A Usage is a campaign's share of its disk at one time.
type Usage struct {
	Budget Size
	// Folder includes Bulk, the executions in the log.
	Folder, Bulk, Free Size
}

// limit is the budget, or what the disk has room for if that is less.
func (u Usage) limit() Size { return min(u.Budget, u.Folder+u.Free-Reserve) }

func (u Usage) reaches(size Size, share float64) bool {
	return float64(size) >= share*float64(u.limit())
}

// ShouldEvict says whether archived executions should leave the log.
func (u Usage) ShouldEvict() bool {
	return u.reaches(u.Bulk, evictAt) || u.reaches(u.Bulk, evictStep) && u.reaches(u.Folder, 2*evictAt)
}

// StopsSampling says whether sampling should be off, given whether it is.
func (u Usage) StopsSampling(stopped bool) bool {
	return u.reaches(u.Folder, stopSamplingAt) || stopped && u.reaches(u.Folder, resumeSamplingAt)
}

// Check returns ErrFull, with what to do about it, if the campaign must stop.
func (u Usage) Check() error {
	switch {
	case u.Free <= Reserve:
		return fmt.Errorf("%w: the disk has only %v left; free some, then resume", ErrFull, u.Free)
	case float64(u.Folder) >= fullAt*float64(u.Budget):
		return fmt.Errorf("%w: the folder takes %v of its budget of %v; resume with a larger --disk-budget", ErrFull, u.Folder, u.Budget)
	}
	return nil
}

// String names the limit that is nearer.
func (u Usage) String() string {
	if u.limit() < u.Budget {
		return fmt.Sprintf("the folder takes %v, and its disk has %v left", u.Folder, u.Free)
	}
	return fmt.Sprintf("the folder takes %v of its budget of %v (--disk-budget)", u.Folder, u.Budget)
}
