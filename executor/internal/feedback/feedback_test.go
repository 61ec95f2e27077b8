package feedback

import (
	"testing"
	"time"

	"statewalk/schemas"
)

func TestSamplerKeepsToBothBudgets(t *testing.T) {
	large := &schemas.Trace{Snapshots: []schemas.Snapshot{{Patches: []schemas.Patch{{Data: make([]byte, sampleBytes)}}}}}
	// In 100 s, samples of 10 ms may take 10 s; those of a second's bytes may come 100 times.
	for _, c := range []struct {
		trace                    *schemas.Trace
		thinning, unguided, want int
	}{{&schemas.Trace{}, 0, 0, 1000}, {large, 0, 0, 100}, {large, 75, 0, 26}, {large, 50, 50, 26}, {large, 100, 0, 0}} {
		trace, want, job := c.trace, c.want, &schemas.Job{Thinning: c.thinning, Unguided: c.unguided}
		var s Sampler
		samples := 0
		for now := time.Duration(0); now < 100*time.Second; {
			if s.Due(job) {
				samples, now = samples+1, now+10*time.Millisecond
				s.Note(10*time.Millisecond, trace, job)
			} else {
				now += time.Millisecond
				s.Note(time.Millisecond, nil, job)
			}
		}
		if samples < want*95/100 || samples > want {
			t.Errorf("%d samples, want about %d", samples, want)
		}
	}
}
