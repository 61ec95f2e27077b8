package feedback

import (
	"math/bits"
	"slices"
	"time"

	"statewalk/internal/bug"
	"statewalk/schemas"
)

// MaxFindings of each outcome are saved. Further ones are only counted.
const MaxFindings = 1000

// Bugs knows the campaign's findings, and the quick ways to recognise them.
type Bugs struct {
	set   bug.Set
	saved map[schemas.Outcome]int
	// ignored has the signatures of crashes that are no bugs, and suspected those of the time-outs that were given more time.
	ignored, suspected map[string]bool
	// base is the first inference of the build, and hung has the marks of its hangs and slow inputs.
	base schemas.InferenceID
	hung schemas.CoverageSet
	// stacks has the crashes that loops have reported, by the hash of their stack.
	stacks map[uint64]*crashStack
}

// A crashStack is one that a fork has shown to be a finding's.
type crashStack struct {
	signature string
	hits      int
	// job is the last that forked it.
	job schemas.JobID
}

// NewBugs returns one that knows none.
func NewBugs() *Bugs {
	return &Bugs{saved: map[schemas.Outcome]int{}, ignored: map[string]bool{}, suspected: map[string]bool{}, stacks: map[uint64]*crashStack{}}
}

// Known returns the findings, for reading only.
func (b *Bugs) Known() *bug.Set { return &b.set }

// Rebuilt takes the first inference of a new build, in which the marks of earlier hangs mean nothing.
func (b *Bugs) Rebuilt(base schemas.InferenceID) {
	b.base = base
	b.hung = schemas.CoverageSet{}
}

// Add takes a finding, or a revision of one, that was published at the given time.
func (b *Bugs) Add(finding *schemas.Finding, at time.Time) {
	if finding.Inference >= b.base {
		b.hung.Add(finding.Marks)
	}
	if added := b.set.Add(finding, at); added != nil && added.First == finding {
		b.saved[finding.Outcome]++
	}
}

// Ignore keeps a crash from being new again.
func (b *Bugs) Ignore(finding *schemas.Finding) { b.ignored[finding.Signature] = true }

// Full reports whether no further finding with that outcome is saved.
func (b *Bugs) Full(outcome schemas.Outcome) bool { return b.saved[outcome] >= MaxFindings }

// IsNew reports whether a finding is to be published. That also holds for a bug that was taken for fixed.
func (b *Bugs) IsNew(finding *schemas.Finding) bool {
	if b.ignored[finding.Signature] {
		return false
	}
	if known := b.set.Find(finding.Keys...); known != nil {
		return !known.Open()
	}
	return !b.Full(finding.Outcome)
}

// Signature returns the one under which the finding's bug is known, or "". finding may be nil.
func (b *Bugs) Signature(finding *schemas.Finding) string {
	if finding != nil {
		if known := b.set.Find(finding.Keys...); known != nil {
			return known.First.Signature
		}
	}
	return ""
}

// Suspect reports whether a time-out is worth a run with more time, which is slow. It is not if all of its marks
// have been seen in hangs or slow inputs. One without marks gets a single such run, once any hang has been found.
func (b *Bugs) Suspect(timeout *schemas.Finding) bool {
	if b.hung.Covers(timeout.Marks) && (len(timeout.Marks) > 0 || b.saved[schemas.OutcomeHang] > 0 && b.suspected[timeout.Signature]) {
		return false
	}
	b.suspected[timeout.Signature] = true
	return true
}

// AddSlow takes the marks of a time-out that was no accident, whether the input hangs or is only slow.
func (b *Bugs) AddSlow(marks schemas.Coverage) { b.hung.Add(marks) }

// HangWith returns the build's first hang that has one of the marks, or nil.
func (b *Bugs) HangWith(marks schemas.Coverage) *schemas.Finding {
	isMark := func(hit schemas.Hit) bool { return has(marks, hit) }
	for _, each := range b.set.All() {
		if each.First.Inference >= b.base && slices.ContainsFunc(each.First.Marks, isMark) {
			return each.First
		}
	}
	return nil
}

// EndlessLoops returns the build's hangs whose marks are the edges of a loop. It leaves out
// those whose marks a working input has had since, which are thus no proof of a hang.
func (b *Bugs) EndlessLoops(coverage *Coverage) (hangs []*schemas.Finding) {
	for _, each := range b.set.All() {
		if hang := each.First; hang.Inference >= b.base && coverage.IsNew(hang.Marks) && hang.Marks[0].Classes() == mostRuns {
			hangs = append(hangs, hang)
		}
	}
	return hangs
}

// AddStack takes the hash that a loop gave a crash, and the finding that the job's fork of the same input ended in.
func (b *Bugs) AddStack(stack uint64, finding *schemas.Finding, job schemas.JobID) {
	const maxStacks = 1 << 16
	signature := b.Signature(finding)
	if signature == "" || len(b.stacks) >= maxStacks {
		return
	}
	if known := b.stacks[stack]; known == nil || known.signature != signature {
		b.stacks[stack] = &crashStack{signature: signature}
	}
	b.stacks[stack].job = job
}

// Recognise returns the signature of a crash in place, or "" if the input has to be forked. A known stack is forked
// again ever more seldom, at its 1st, 2nd, 4th, 8th ... hit, since the stack is not all that tells findings apart.
func (b *Bugs) Recognise(stack uint64) (signature string) {
	known := b.stacks[stack]
	if known == nil {
		return ""
	}
	known.hits++
	if bits.OnesCount(uint(known.hits)) == 1 {
		return ""
	}
	return known.signature
}

// ForkedIn returns the signature of a stack if that job has forked it already, and otherwise "".
func (b *Bugs) ForkedIn(job schemas.JobID, stack uint64) (signature string) {
	if known := b.stacks[stack]; known != nil && known.job == job {
		return known.signature
	}
	return ""
}
