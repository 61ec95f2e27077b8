package scheduler

import (
	"slices"
	"testing"
	"time"

	"statewalk/schemas"
)

// lose ends the oldest job as an executor does that is given it again, or is given it once too often.
func (r *rig) lose() *schemas.Job {
	job, fate := r.take(), schemas.FateLost
	if job.Tries >= schemas.MaxTries {
		fate = schemas.FateSetAside
	}
	r.publish(&schemas.JobDone{Job: job.ID, Inference: job.Inference, Task: job.Task, Fate: fate})
	return job
}

func TestOnlyALossCountsAsATry(t *testing.T) {
	r := newRig(t, defaults(), "s1")
	for i, c := range []struct {
		end   func(job *schemas.Job)
		tries int
	}{
		{func(job *schemas.Job) { r.publish(&schemas.JobDone{Job: job.ID, Fate: schemas.FateReturned}) }, 0},
		{func(job *schemas.Job) { r.publish(&schemas.JobDone{Job: job.ID, Fate: schemas.FateLost}) }, 1},
		{func(*schemas.Job) { r.publish(&schemas.Stopped{}); r.resume() }, 1},
		{func(*schemas.Job) { r.resume() }, 2},
	} {
		job := r.take()
		c.end(job)
		want := *job
		want.ID, want.Origin, want.Tries, want.Session = job.ID+1, job.ID, c.tries, r.scheduler.session
		equal(t, "jobs", r.queue, []*schemas.Job{&want})
		if r.model.SeedsDone() || r.scheduler.Barren() {
			t.Errorf("case %d: the seed counts as run", i)
		}
	}
	r.step()
	r.wantCorpus("s1")
}

func TestASeedThatKillsExecutorsIsFoundAndSetAside(t *testing.T) {
	r, losses := newRig(t, defaults(), "s1", "poison", "s2"), 0
	for !r.queue[0].Task.Mutates() {
		if slices.ContainsFunc(r.queue[0].Inputs, func(in schemas.Input) bool { return words(in) == "poison" }) {
			r.lose()
			losses++
		} else {
			r.step()
		}
	}
	equal(t, "tries of the batch and of the seed alone", losses, 2*(schemas.MaxTries+1))
	r.wantCorpus("s1", "s2")
}

func TestAWalkGoesOnBehindASliceThatIsSetAside(t *testing.T) {
	r := started(t, defaults(), "s1")
	job := r.until(schemas.TaskDeterministic)
	r.publish(&schemas.JobDone{Job: job.ID, Fate: schemas.FateSetAside})
	key, _ := walkKeyOf(job.Target, job.Parent, job.Position)
	equal(t, "walk", r.scheduler.walks[key], walk{next: job.Count})
}

func TestALateResultOfALostJobIsKept(t *testing.T) {
	r := started(t, defaults(), "s1")
	job := r.lose()
	r.steps(3 * rememberedJobs)
	r.publish(result(job, 0, input("s1 e1")))
	r.wantCorpus("s1", "s1 e1")
}

func TestAJobOfAnEarlierSessionIsRepeated(t *testing.T) {
	r := started(t, defaults(), "s1")
	stale := *r.queue[0]
	r.resume()
	stale.ID = r.scheduler.lastJob + 1
	r.publish(&stale)
	equal(t, "origin", r.queue[len(r.queue)-1].Origin, stale.ID)
}

func TestJobsGrowWithTheTimeThatPublishingTakes(t *testing.T) {
	for writing, want := range map[time.Duration]time.Duration{time.Millisecond: 4 * time.Second, 5 * time.Millisecond: 10 * time.Second, time.Hour: 40 * time.Second} {
		equal(t, writing.String(), Load{Executors: 1000, Writing: writing}.jobTime(), want)
	}
}

func TestAStoppedCampaignGetsNoJobs(t *testing.T) {
	r := started(t, defaults(), "s1")
	r.publish(&schemas.Stopped{})
	r.lose()
	r.steps(2)
	equal(t, "jobs", len(r.queue), 0)
}
