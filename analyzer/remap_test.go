package analyzer

import (
	"testing"
	"time"

	"statewalk/schemas"
)

func TestTheLastRemapPricesTheNext(t *testing.T) {
	const plain = time.Millisecond
	for _, c := range []struct {
		name       string
		each, want time.Duration
	}{
		{"nothing was imported", 0, 4 * plain},
		{"many executors shared it", plain, 4 * plain},
		{"snapshots are slow", 10 * plain, 10 * plain},
		{"the campaign was paused", time.Minute, 16 * plain},
	} {
		var cost remapCost
		first := schemas.Run{Task: schemas.TaskImport, Reason: schemas.ReasonRequested, Elapsed: plain}
		if c.each == 0 {
			first.Task = schemas.TaskCalibrate
		}
		for i := range time.Duration(100) {
			cost.note(&first, (i+1)*c.each)
		}
		for range 100 {
			cost.note(&schemas.Run{Task: schemas.TaskStacked, Reason: schemas.ReasonCoverage, Elapsed: plain}, time.Hour)
			cost.note(&schemas.Run{Task: schemas.TaskStacked, Reason: schemas.ReasonSample, Elapsed: plain}, time.Hour)
		}
		if got := (cost.estimate() / 200).Round(time.Microsecond); got != c.want {
			t.Errorf("%s: an entry takes %v, want %v", c.name, got, c.want)
		}
	}
}
