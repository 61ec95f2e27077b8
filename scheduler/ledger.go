package scheduler

import (
	"maps"
	"slices"

	"statewalk/schemas"
)

// rememberedJobs is how many later jobs it takes to forget one that is settled.
// Back-pressure keeps first results far closer to their job than that, so a
// sequence that comes later still is a repeat.
const rememberedJobs = 256

// A ledger follows each job until its results are in. It recognises repeated
// events in memory that does not grow with the log.
type ledger struct {
	// last is the highest job ID in the log. Jobs first appear in order of ID.
	last     schemas.JobID
	accounts map[schemas.JobID]*account
	// owing holds the accounts of finished jobs whose sequences are not all in.
	owing []*account
}

type account struct {
	// job is set until the job is done or abandoned.
	job *schemas.Job
	// seen counts the sequences of every run of the job, so a result that an
	// interrupted run delivered is not waited for again.
	seen      map[schemas.ExecutionID]bool
	published int
	doneAt    schemas.Position
	owing     bool
}

func (a *account) settled() bool { return a.job == nil && !a.owing }

func newLedger() ledger { return ledger{accounts: map[schemas.JobID]*account{}} }

func (l *ledger) account(id schemas.JobID) *account {
	if l.accounts[id] == nil {
		l.accounts[id] = &account{}
	}
	return l.accounts[id]
}

// open reports whether the job is new. Only a job that will be run is followed.
func (l *ledger) open(job *schemas.Job, willRun bool) bool {
	if job.ID <= l.last {
		return false
	}
	l.last = job.ID
	if willRun {
		l.account(job.ID).job = job
	}
	if len(l.accounts) > 2*rememberedJobs {
		maps.DeleteFunc(l.accounts, func(id schemas.JobID, _ *account) bool { return l.forgotten(id) })
	}
	return true
}

// close returns the job that done closes, or nil if that is not open.
func (l *ledger) close(done *schemas.JobDone, at schemas.Position) *schemas.Job {
	a := l.accounts[done.Job]
	if a == nil || a.job == nil {
		return nil
	}
	job := a.job
	a.job, a.published, a.doneAt = nil, done.Published, at
	if a.owing = len(a.seen) < a.published; a.owing {
		l.owing = append(l.owing, a)
	}
	return job
}

// admit reports whether the sequence is its execution's first.
func (l *ledger) admit(sequence *schemas.StateSequence) bool {
	id := sequence.Run.ID
	if l.forgotten(id.Job) {
		return false
	}
	a := l.account(id.Job)
	if a.seen[id] {
		return false
	}
	if a.seen == nil {
		a.seen = map[schemas.ExecutionID]bool{}
	}
	a.seen[id] = true
	// Once the analyzer has read past a job's end, what it has not answered is
	// no longer queued there. Waiting for it could be waiting for ever.
	l.settle(func(a *account) bool { return len(a.seen) >= a.published || sequence.Source > a.doneAt })
	return true
}

func (l *ledger) settle(paid func(*account) bool) {
	l.owing = slices.DeleteFunc(l.owing, func(a *account) bool {
		a.owing = !paid(a)
		return !a.owing
	})
}

// writeOff stops waiting for the sequences of finished jobs. They still count if they come.
func (l *ledger) writeOff() { l.settle(func(*account) bool { return true }) }

// abandon also stops waiting for the open jobs.
func (l *ledger) abandon() {
	l.writeOff()
	for _, a := range l.accounts {
		a.job = nil
	}
}

// settled reports whether nothing more is expected of a job in the log.
func (l *ledger) settled(id schemas.JobID) bool {
	a := l.accounts[id]
	return a == nil || a.settled()
}

func (l *ledger) forgotten(id schemas.JobID) bool {
	return id+rememberedJobs <= l.last && l.settled(id)
}

// backlog is how many published executions of finished jobs lack a sequence.
func (l *ledger) backlog() int {
	n := 0
	for _, a := range l.owing {
		n += a.published - len(a.seen)
	}
	return n
}
