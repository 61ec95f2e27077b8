package scheduler

import (
	"slices"

	"statewalk/schemas"
)

// Bounds on a job that runs listed inputs. Each is run with snapshots and
// published, so a batch is a fraction of the backlog that stops the scheduler.
const (
	maxBatchInputs = 32
	maxBatchBytes  = 256 << 10
)

// A waitlist holds inputs, oldest first, until a job has run them as they are.
type waitlist struct{ items []*waiting }

type waiting struct {
	key   schemas.InputHash
	Input schemas.Input
	// Job is the one that runs the input, or 0 if none does yet.
	Job schemas.JobID
	// Alone says that it was in a job that was set aside, and needs one of its own.
	Alone bool
	// Sequence is what a candidate has to repeat.
	Sequence *schemas.StateSequence
}

func (l *waitlist) add(item *waiting) { l.items = append(l.items, item) }

func (l *waitlist) index(key schemas.InputHash) int {
	return slices.IndexFunc(l.items, func(w *waiting) bool { return w.key == key })
}

// take removes and returns the item with that content, or nil.
func (l *waitlist) take(key schemas.InputHash) *waiting {
	i := l.index(key)
	if i < 0 {
		return nil
	}
	item := l.items[i]
	l.items = slices.Delete(l.items, i, i+1)
	return item
}

// batch returns the oldest inputs that no job runs; at least one if there are any.
func (l *waitlist) batch() []schemas.Input {
	var inputs []schemas.Input
	size := 0
	for _, item := range l.items {
		if item.Job != 0 {
			continue
		}
		size += item.Input.Size()
		if len(inputs) == maxBatchInputs || len(inputs) > 0 && (size > maxBatchBytes || item.Alone) {
			break
		}
		inputs = append(inputs, item.Input)
		if item.Alone {
			break
		}
	}
	return inputs
}

func (l *waitlist) assign(job *schemas.Job) {
	for _, in := range job.Inputs {
		if i := l.index(in.Hash()); i >= 0 {
			l.items[i].Job = job.ID
		}
	}
}

// separate gives each item of a job another try by itself.
func (l *waitlist) separate(job schemas.JobID) {
	for _, item := range l.items {
		if item.Job == job {
			item.Job, item.Alone = 0, true
		}
	}
}

// release lets another job run the items whose job is over.
func (l *waitlist) release(over func(schemas.JobID) bool) {
	for _, item := range l.items {
		if over(item.Job) {
			item.Job = 0
		}
	}
}

// drop removes the items whose job is over.
func (l *waitlist) drop(over func(schemas.JobID) bool) {
	l.items = slices.DeleteFunc(l.items, func(w *waiting) bool { return w.Job != 0 && over(w.Job) })
}
