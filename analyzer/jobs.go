package analyzer

import (
	"slices"
	"sort"

	"statewalk/schemas"
)

// A jobLedger recognises executions that arrive again because their job was
// run again. Its size follows the number of unfinished jobs, not the length of
// the log. Its zero value is empty.
type jobLedger struct {
	open map[schemas.JobID]map[schemas.ExecutionID]bool
	// done is in order, with at least one unfinished job between two ranges.
	done []jobRange
}

// A jobRange includes both ends.
type jobRange struct{ first, last schemas.JobID }

// find returns the index of the range that holds the job, or else of the next one.
func (l *jobLedger) find(job schemas.JobID) (index int, done bool) {
	i := sort.Search(len(l.done), func(i int) bool { return l.done[i].last >= job })
	return i, i < len(l.done) && l.done[i].first <= job
}

// admit records an execution, and reports whether it is new. None is once its job is done.
func (l *jobLedger) admit(id schemas.ExecutionID) bool {
	if _, done := l.find(id.Job); done || l.open[id.Job][id] {
		return false
	}
	if l.open == nil {
		l.open = map[schemas.JobID]map[schemas.ExecutionID]bool{}
	}
	if l.open[id.Job] == nil {
		l.open[id.Job] = map[schemas.ExecutionID]bool{}
	}
	l.open[id.Job][id] = true
	return true
}

func (l *jobLedger) finish(job schemas.JobID) {
	i, done := l.find(job)
	if done {
		return
	}
	delete(l.open, job)
	joined, end := jobRange{job, job}, i
	if end < len(l.done) && l.done[end].first == job+1 {
		joined.last = l.done[end].last
		end++
	}
	if i > 0 && l.done[i-1].last == job-1 {
		i--
		joined.first = l.done[i].first
	}
	l.done = slices.Replace(l.done, i, end, joined)
}
