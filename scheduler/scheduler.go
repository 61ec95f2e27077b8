package scheduler

import (
	"maps"
	"slices"

	"statewalk/schemas"
)

// A Scheduler chooses jobs. All that it knows comes from the log, so a new one
// that is given the same records goes on where the old one stopped.
//
// The Model sees a job only when the log returns it. The Scheduler notes it as
// soon as it is emitted, and recognises it by its ID when it comes back.
type Scheduler struct {
	model      *Model
	settings   schemas.Settings
	dictionary contentKey

	lastJob  schemas.JobID
	inFlight map[schemas.JobID]*schemas.Job
	// resend lists the open jobs that this session's executors have not been given.
	resend []schemas.JobID
	// calibration and lastImport are jobs of this inference, or 0.
	calibration, lastImport schemas.JobID

	targets targets
	walks   walks
	pace    pace
}

// New returns the Scheduler of an empty log.
func New() *Scheduler {
	return &Scheduler{model: NewModel(), inFlight: map[schemas.JobID]*schemas.Job{}, walks: walks{}}
}

// Apply takes in the next record of the log. That includes the jobs that Next returned.
func (s *Scheduler) Apply(record schemas.Record) {
	inference := s.model.inference
	added, placed := s.model.Place(record)
	if placed != nil {
		s.targets.add(placed)
		if placed == added && placed.Kept != KeptSeed {
			s.follow(placed)
		}
	}
	switch event := record.Event.(type) {
	case *schemas.Campaign:
		s.openSession(event, s.model.inference != inference)
	case *schemas.Job:
		s.note(event)
	case *schemas.JobDone:
		s.finish(event)
	}
}

func (s *Scheduler) openSession(campaign *schemas.Campaign, newInference bool) {
	if newInference {
		clear(s.inFlight)
		s.calibration, s.lastImport = 0, 0
		s.targets, s.pace = targets{}, pace{}
	}
	// The steps of a walk are numbered by the dictionary.
	dictionary := keyOf(campaign.Dictionary)
	if newInference || dictionary != s.dictionary {
		clear(s.walks)
	}
	s.settings, s.dictionary = campaign.Settings, dictionary
	s.resend = slices.Sorted(maps.Keys(s.inFlight))
}

// note counts a job once, whether it was just emitted or is read from the log.
func (s *Scheduler) note(job *schemas.Job) {
	s.stopResending(job.ID)
	if job.ID <= s.lastJob {
		return
	}
	s.lastJob = job.ID
	if job.Inference != s.model.inference {
		return
	}
	s.inFlight[job.ID] = job
	switch job.Task {
	case schemas.TaskCalibrate:
		s.calibration = job.ID
	case schemas.TaskImport:
		s.lastImport = job.ID
	case schemas.TaskStacked:
		s.targets.noteStacked(job)
	case schemas.TaskDeterministic:
		s.targets.sinceWalk = 0
		s.walks.begin(job)
	}
}

func (s *Scheduler) finish(done *schemas.JobDone) {
	job := s.inFlight[done.Job]
	if job == nil {
		return
	}
	delete(s.inFlight, job.ID)
	s.stopResending(job.ID)
	switch job.Task {
	case schemas.TaskStacked:
		s.pace.measure(job, done)
		if leadsNowhere(job, done) {
			s.targets.close(job)
		}
	case schemas.TaskDeterministic:
		s.walks.advance(job, done)
	}
}

func (s *Scheduler) stopResending(id schemas.JobID) {
	s.resend = slices.DeleteFunc(s.resend, func(other schemas.JobID) bool { return other == id })
}

func (s *Scheduler) running(task schemas.Task) bool {
	for _, job := range s.inFlight {
		if job.Task == task {
			return true
		}
	}
	return false
}

// leadsNowhere reports whether a job that appends showed that nothing can
// follow its parent: the server hangs up there, or the input may grow no longer.
// Only a whole job is evidence, as an interrupted one may have run nothing.
func leadsNowhere(job *schemas.Job, done *schemas.JobDone) bool {
	return job.Position == len(job.Parent) && done.Steps >= job.Count && done.Faults == 0 &&
		done.Messages == done.Executions*job.Position
}

// Barren reports that no job will ever come: every seed has been run, and all crashed or hung.
func (s *Scheduler) Barren() bool {
	return len(s.inFlight) == 0 && s.model.SeedsDone() &&
		!slices.ContainsFunc(s.model.Corpus(), func(e *Entry) bool { return e.States != nil })
}
