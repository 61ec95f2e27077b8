package feedback

import (
	"slices"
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

// once returns the coverage of edges that each ran once.
func once(edges ...uint32) (hits schemas.Coverage) {
	for _, edge := range edges {
		hits = append(hits, schemas.NewHit(edge, 1))
	}
	return hits
}

func TestAHitThatFailsToRepeatTwiceIsNoise(t *testing.T) {
	var c Coverage
	c.Add(once(1, 2))
	both, unstable := c.Repeated(once(1, 2, 3, 4), once(1, 3))
	if !slices.Equal(both, once(1, 3)) || !slices.Equal(unstable, []uint32{2}) || !c.IsNew(once(4)) {
		t.Errorf("%v repeat, and %v are unstable", both, unstable)
	}
	if _, unstable := c.Repeated(once(1), once(1, 2, 4)); len(unstable) > 0 || c.IsNew(once(4)) || !c.IsNew(once(3)) {
		t.Errorf("the second time, %v are unstable, and edge 4 is new: %v", unstable, c.IsNew(once(4)))
	}
}

func TestLoopsStopReportingAHitThatForksNeverHave(t *testing.T) {
	var c Coverage
	c.Add(once(1))
	for _, want := range [][]byte{{0, 1, 0, 0}, {0, 1, 0, 1}} {
		c.Forked(once(1, 3))
		if got := c.LoopMap(4, false); !slices.Equal(got, want) || !c.IsNew(once(3)) {
			t.Errorf("the map is %v, want %v", got, want)
		}
	}
}

func TestAKnownCrashIsForkedEverMoreSeldom(t *testing.T) {
	const stack = 7
	b := NewBugs()
	finding := &schemas.Finding{Outcome: schemas.OutcomeCrash, Signature: "a", Keys: []string{"a"}}
	b.Add(finding, time.Time{})
	b.AddStack(stack, finding, 1)
	var forked []int
	for hit := 1; hit <= 20; hit++ {
		if b.Recognise(stack) != "a" {
			forked = append(forked, hit)
		}
	}
	if !slices.Equal(forked, []int{1, 2, 4, 8, 16}) || b.IsNew(finding) || b.ForkedIn(1, stack) != "a" || b.ForkedIn(2, stack) != "" {
		t.Errorf("hits %v are forked", forked)
	}
}

func TestAStateIsSelectedOnceAndOnlyWhileThereIsTime(t *testing.T) {
	var c Coverage
	var s Selector
	job := &schemas.Job{Inference: 1}
	want := func(news schemas.Coverage, state uint16, want Novelty) {
		t.Helper()
		if got := s.Select(&c, news, state, 0); got != want {
			t.Errorf("%v and state %d give %v, want %v", news, state, got, want)
		}
	}
	c.Add(once(1))
	s.Begin(job)
	want(once(2), 5, NewEdges)
	want(schemas.Coverage{schemas.NewHit(1, 2)}, 5, NewCounts)
	want(once(1), 5, NewState)
	want(nil, 5, NothingNew)
	s.Charge(NewState, advance)
	want(nil, 6, NothingNew)
	s.Earn(time.Second, job)
	want(nil, 6, NewState)
	s.Begin(&schemas.Job{Inference: 2})
	want(nil, 5, NewState)
}

func TestAHitThatNeedsAScheduleIsStillNewWithoutOne(t *testing.T) {
	var c Coverage
	c.Add(once(1))
	c.Unscheduled(once(1, 3))
	if with, news := c.LoopMap(4, true), c.NewScheduled(once(1, 2, 3)); !slices.Equal(with, []byte{0, 1, 0, 1}) || !slices.Equal(news, once(2)) {
		t.Errorf("under a schedule, the map is %v and %v is new", with, news)
	}
	if without := c.LoopMap(4, false); !slices.Equal(without, []byte{0, 1, 0, 0}) || !c.IsNew(once(3)) {
		t.Errorf("without a schedule, the map is %v", without)
	}
}

func TestTheInputsThatAreRepeatedGiveTheCostOfSnapshots(t *testing.T) {
	var r Repeats
	var due []int
	for input := range 20 {
		if r.Due() {
			due = append(due, input)
			r.Note(4*time.Second, time.Second)
		}
	}
	if got := r.Untraced(8 * time.Second).Round(time.Millisecond); !slices.Equal(due, []int{0, 8, 16}) || got != 2*time.Second {
		t.Errorf("%v were repeated, and the estimate is %v", due, got)
	}
}
