package scheduler

import (
	"fmt"
	"testing"

	"statewalk/schemas"
)

// find has n jobs each find an input that has a number of its own in place of %d.
func (r *rig) find(n int, pattern string) {
	for i := 0; i < n; {
		if r.queue[0].Task.Mutates() {
			r.step(fmt.Sprintf(pattern, 100+len(r.log)))
			i++
		} else {
			r.step()
		}
	}
}

// guideFully lasts for a thousand jobs.
func (r *rig) guideFully() { r.scheduler.guidance.Led = 1e9 }

func (r *rig) wantGuided(when string, least, most int) {
	r.t.Helper()
	if got := 100 - r.queue[len(r.queue)-1].Unguided; got < least || got > most {
		r.t.Errorf("%s, a job is %d%% guided, want %d to %d", when, got, least, most)
	}
}

func TestGuidanceFollowsWhatIsFound(t *testing.T) {
	r := started(t, defaults(), "s1 x")
	r.find(60, "e%d")
	r.wantGuided("while edges come", 6, 7)
	r.steps(1000)
	r.wantGuided("long after the last edge", 23, 25)

	r = started(t, defaults(), "s1 x")
	r.find(20, "s%d")
	r.steps(jobsInFlight)
	r.wantGuided("while states come", 90, 100)
	r.find(300, "s%d")
	r.steps(jobsInFlight)
	r.wantGuided("in a flood of states", 24, 25)
}

func TestStatesDoNotDistractFromEdges(t *testing.T) {
	r := started(t, defaults(), "s1 x")
	for i := range 30 {
		r.find(1, "s%d")
		for r.queue[0].Task != schemas.TaskStacked {
			r.step()
		}
		r.queue[0].Entry = 0
		r.step(fmt.Sprint("e", i+1))
	}
	forStates := 0
	for _, job := range r.steps(40) {
		if job.Task.Mutates() && r.model.Corpus()[job.Entry].keptForStates() {
			forStates++
		}
	}
	if states := len(r.model.States()); states < 30 || forStates > 6 {
		t.Errorf("the entries that reach %d states had %d of 40 jobs", states, forStates)
	}
}

func TestStatesThatLeadToEdgesEarnGuidance(t *testing.T) {
	for kept, want := range map[Kept]float64{KeptCoverage: leastGuidance, KeptState: 0.9, KeptTransition: 0.9} {
		var g guidance
		for range 9 {
			g.note(&Entry{Kept: KeptCoverage, newEdge: true}, &Entry{Kept: kept})
		}
		equal(t, "the share after edges from parents kept for "+string(kept), g.share(), want)
	}
}

func TestADroughtIsMeasuredAgainstTheCampaignsAge(t *testing.T) {
	young, old := guidance{States: 2, Jobs: 99, Dry: 80}, guidance{States: 2, Jobs: 9999, Dry: 80}
	equal(t, "the share of a young campaign", young.share(), 0.8)
	equal(t, "the share of an old one", old.share(), leastGuidance)
}
