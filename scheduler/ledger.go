package scheduler

import (
	"maps"

	"statewalk/schemas"
)

// rememberedJobs is how many later jobs it takes to forget one that is settled.
const rememberedJobs = 256

// A ledger follows each job until its results are in, in memory that does not grow with the log.
type ledger struct {
	// last is the highest job ID in the log. Jobs first appear in order of ID.
	last     schemas.JobID
	accounts map[schemas.JobID]*account
	// owed is the sum of Owed over the accounts.
	owed int
	// excused counts the executions that are damaged, and so get no sequence. Their jobs are unknown.
	excused int
}

type account struct {
	// Job is set until the job is done, repeated or abandoned.
	Job  *schemas.Job
	Seen map[schemas.ExecutionID]bool
	// Owed is how many sequences of the finished job are still to come.
	Owed int
}

// open reports whether the job is new. Only a job that will be run is followed.
func (l *ledger) open(job *schemas.Job, willRun bool) bool {
	if job.ID <= l.last {
		return false
	}
	l.last = job.ID
	if origin := l.accounts[job.Origin]; origin != nil {
		origin.Job = nil
	}
	if willRun {
		l.accounts[job.ID] = &account{Job: job}
	}
	if job.ID%rememberedJobs == 0 {
		maps.DeleteFunc(l.accounts, func(id schemas.JobID, _ *account) bool { return l.forgotten(id) })
	}
	return true
}

// close returns the job that done closes, or nil if that is not open or will be repeated.
func (l *ledger) close(done *schemas.JobDone) *schemas.Job {
	a := l.accounts[done.Job]
	if a == nil || a.Job == nil || !done.Fate.Final() {
		return nil
	}
	job := a.Job
	a.Job, a.Owed = nil, max(done.Published-len(a.Seen), 0)
	l.owed += a.Owed
	l.excuse(0)
	return job
}

// admit reports whether the sequence is its execution's first. The log sees to
// that too, so one that comes after its job is forgotten is late, and no repeat.
func (l *ledger) admit(sequence *schemas.StateSequence) bool {
	id := sequence.Run.ID
	a := l.accounts[id.Job]
	if a == nil {
		return true
	}
	if a.Seen[id] {
		return false
	}
	if a.Seen == nil {
		a.Seen = map[schemas.ExecutionID]bool{}
	}
	a.Seen[id] = true
	if a.Owed > 0 {
		a.Owed--
		l.owed--
		l.excuse(0)
	}
	return true
}

// excuse notes executions that will get no sequence, and stops waiting once only such are left.
func (l *ledger) excuse(executions int) {
	l.excused += executions
	if l.owed > 0 && l.owed <= l.excused {
		left := l.excused - l.owed
		l.writeOff()
		l.excused = left
	}
}

// writeOff stops waiting for the sequences of finished jobs. They still count if they come.
func (l *ledger) writeOff() {
	l.owed, l.excused = 0, 0
	for _, a := range l.accounts {
		a.Owed = 0
	}
}

// abandon also stops waiting for the open jobs.
func (l *ledger) abandon() {
	l.writeOff()
	for _, a := range l.accounts {
		a.Job = nil
	}
}

// settled reports whether nothing more is expected of a job in the log.
func (l *ledger) settled(id schemas.JobID) bool {
	a := l.accounts[id]
	return a == nil || a.Job == nil && a.Owed == 0
}

func (l *ledger) forgotten(id schemas.JobID) bool {
	return id+rememberedJobs <= l.last && l.settled(id)
}

// backlog is how many published executions of finished jobs lack a sequence.
func (l *ledger) backlog() int { return max(l.owed-l.excused, 0) }
