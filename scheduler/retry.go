package scheduler

import (
	"slices"

	"statewalk/schemas"
)

// A retry is a job in flight that nobody runs any more.
type retry struct {
	Job schemas.JobID
	// Lost says that it may have killed its executor.
	Lost bool
}

func (s *Scheduler) retryLater(id schemas.JobID, lost bool) {
	if !slices.ContainsFunc(s.retries, func(r retry) bool { return r.Job == id }) {
		s.retries = append(s.retries, retry{id, lost})
	}
}

// retire forgets a job that is done, or has been repeated.
func (s *Scheduler) retire(id schemas.JobID) {
	delete(s.inFlight, id)
	s.retries = slices.DeleteFunc(s.retries, func(r retry) bool { return r.Job == id })
}

// repeat returns the oldest retry as a job that still needs its ID.
func (s *Scheduler) repeat() *schemas.Job {
	job := *s.inFlight[s.retries[0].Job]
	job.Origin = job.ID
	if s.retries[0].Lost {
		job.Tries++
	}
	return &job
}
