package feedback

import (
	"time"

	"statewalk/schemas"
)

// Inputs without new coverage get snapshots within two budgets, so that a state
// that needs no new code is found too.
const (
	// sampleTime is the share of time that such executions may take.
	sampleTime = 0.1
	// sampleBytes is how much they may add to the log each second, before compression.
	sampleBytes = 256 << 10
	// What an event and an allocation record take, roughly.
	eventBytes, regionBytes = 2048, 40
)

// A Sampler decides which executions get snapshots although they have no new coverage.
type Sampler struct {
	// debt is the time to run without snapshots before the next sample.
	debt time.Duration
}

// Due reports whether the next execution of a job is to be a sample.
func (s *Sampler) Due(job *schemas.Job) bool { return s.debt <= 0 && job.Thinning < 100 }

// Note accounts for time spent on a job. trace is nil unless that was a sample.
func (s *Sampler) Note(elapsed time.Duration, trace *schemas.Trace, job *schemas.Job) {
	if trace == nil {
		s.debt -= less(less(elapsed, job.Thinning), job.Unguided)
		return
	}
	size := eventBytes + regionBytes*len(trace.Regions)
	for _, snapshot := range trace.Snapshots {
		for _, patch := range snapshot.Patches {
			size += len(patch.Data)
		}
	}
	s.debt = max(time.Duration(float64(elapsed)/sampleTime), time.Duration(size)*time.Second/sampleBytes) - elapsed
}

// less takes some percent off a time.
func less(t time.Duration, percent int) time.Duration {
	return t * time.Duration(100-min(max(percent, 0), 100)) / 100
}
