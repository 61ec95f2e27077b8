// Package fold folds a campaign's log into all that is known of it, and keeps
// that fold as a checkpoint, so that nobody need read the log from its start.
package fold

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"time"

	"statewalk/internal/seeds"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// A Campaign is a function of the records applied so far. It is not safe for concurrent use.
type Campaign struct {
	Scheduler *scheduler.Scheduler
	Compacted *Compacted
	Counts
	// last is the latest record that was read whole.
	last schemas.Record
}

// Counts is the part of a Campaign that is plain values.
type Counts struct {
	Sessions int
	// First is the time of the first record.
	First time.Time
	Clock schemas.Clock
	// Begun is when the last session's first job was emitted, and Latest the time of the last record.
	Begun, Latest time.Time
	// Discovered is what the Clock showed at the last new entry or finding.
	Discovered time.Duration

	// Holder has the lease, unless it is empty. LastOnJobs is the latest position on the jobs' subject.
	Holder     string
	LastOnJobs schemas.Position
	Thinning   int

	SamplingStopped bool
	EvictedTo       string

	Done                            jobSet
	Executions, Published, Messages int64
	// Fuzzed says that the last session has given the server a mutated input.
	Fuzzed bool
	// InPlace and Resumed are as in a JobDone.
	InPlace, Resumed           int64
	Crashing, Timeouts, Faults int64
	Retried, SetAside          int
	Truncated                  int64
	RecentTruncated            []schemas.ExecutionID

	Crashes, Hangs findings
	// Hits counts the inputs that ran into each finding, by its signature.
	Hits map[string]int64
	// Paths has the states that the findings' inputs went through, by the inputs' hashes.
	Paths map[[sha256.Size]byte]Path

	Current inference
	Plot    plot
}

// A Path is the states of one execution, as in a StateSequence.
type Path struct {
	Inference schemas.InferenceID
	States    []schemas.StateID
}

// PathOf returns the states of a finding's input, or the zero Path until they are known.
func (t *Campaign) PathOf(input schemas.Input) Path {
	return t.Paths[sha256.Sum256(seeds.Encode(input))]
}

type findings struct {
	Count int
	Last  time.Time
	// Executions is how many there had been by the last finding.
	Executions int64
}

// inference holds what a rebuilt server makes void.
type inference struct {
	// ID is the latest, and Base the first of this build.
	ID, Base schemas.InferenceID
	Order    uint64
	Epsilon  int
	Unstable map[uint32]bool
}

// A Novelty is what a record added that deserves a file.
type Novelty struct {
	Entry   *scheduler.Entry
	Finding *schemas.Finding
	// Revised says that more is known of an earlier finding.
	Revised bool
}

// truncatedMemory is how many truncated executions are remembered to recognise
// repeats. With a large server every one is truncated, so it must be bounded.
const truncatedMemory = 64

// New returns the Campaign of an empty log.
func New() *Campaign {
	return &Campaign{
		Scheduler: scheduler.New(), Compacted: new(Compacted),
		Counts: Counts{
			Hits: map[string]int64{}, Paths: map[[sha256.Size]byte]Path{},
			Current: inference{Unstable: map[uint32]bool{}}, Plot: plot{Data: []byte(PlotHeader)},
		},
	}
}

// Kinds lists the kinds of event that Apply needs.
func Kinds() []schemas.Kind {
	kinds := slices.Concat(scheduler.Kinds(), CompactedKinds(), []schemas.Kind{schemas.KindLease, schemas.KindEvicted})
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Position is that of the last record applied.
func (t *Campaign) Position() schemas.Position { return t.Compacted.Position }

// Apply folds in the next record. One at or before Position is ignored.
func (t *Campaign) Apply(record schemas.Record) Novelty {
	if record.Position <= t.Position() {
		return Novelty{}
	}
	t.Clock.Advance(record)
	if t.First.IsZero() {
		t.First = record.Time
	}
	t.last, t.Latest = record, record.Time
	added, kept := Novelty{Entry: t.Scheduler.Apply(record)}, t.Compacted.Apply(record)
	switch event := record.Event.(type) {
	case *schemas.Campaign:
		t.Sessions, t.SamplingStopped, t.Begun, t.Thinning = t.Sessions+1, false, time.Time{}, 0
		t.Fuzzed = false
		if event.Inference > t.Current.ID {
			t.Current = inference{ID: event.Inference, Base: event.Base(), Unstable: map[uint32]bool{}}
		}
	case *schemas.Sampling:
		if kept {
			t.SamplingStopped = event.Stopped
		}
	case *schemas.Evicted:
		t.EvictedTo = event.Archive
	case *schemas.Lease:
		t.Holder, t.LastOnJobs = event.Holder, record.Position
	case *schemas.Job:
		t.countJob(event, record)
	case *schemas.SetAside:
		if record.Damaged() != nil && event.Of == schemas.KindJob {
			t.LastOnJobs = record.Position
		}
	case *schemas.JobDone:
		t.countDone(event)
	case *schemas.Calibration:
		if event.Revises != 0 && event.Inference == t.Scheduler.Model().Inference() && event.Inference > t.Current.ID {
			t.Current.ID, t.Current.Order = event.Inference, 0
		}
		t.Current.setEpsilon(event.Inference, event.Order, event.Epsilon)
	case *schemas.EpsilonChanged:
		t.Current.setEpsilon(event.Inference, event.Order, event.Epsilon)
	case *schemas.StateSequence:
		t.countTruncated(event)
		added.Revised = t.notePath(event)
	case *schemas.Finding:
		added.Revised = kept && t.Compacted.Bugs.Get(event.Signature).First != event
		if kept && !added.Revised {
			added.Finding = event
			t.countFinding(event)
		}
	}
	if added.Entry != nil || added.Finding != nil {
		t.Discovered = t.Clock.Elapsed
	}
	t.Plot.update(t)
	return added
}

func (t *Campaign) countJob(job *schemas.Job, record schemas.Record) {
	t.LastOnJobs = record.Position
	if t.Begun.IsZero() && job.Session == t.Compacted.Session {
		t.Begun = record.Time
	}
	if job.Task.Mutates() {
		t.Thinning = job.Thinning
	}
	if job.Origin != 0 && job.Tries > 0 {
		t.Retried++
	}
}

func (t *Campaign) countDone(done *schemas.JobDone) {
	if !done.Fate.Final() || !t.Done.add(done.Job) {
		return
	}
	if done.Fate == schemas.FateSetAside {
		t.SetAside++
	}
	t.Fuzzed = t.Fuzzed || done.Task.Mutates() && done.Steps > 0 && done.Messages > 0
	t.Executions += int64(done.Executions)
	t.Published += int64(done.Published)
	t.Messages += int64(done.Messages)
	t.InPlace += int64(done.InPlace)
	t.Resumed += int64(done.Resumed)
	t.Crashing += int64(done.Crashes)
	t.Timeouts += int64(done.Timeouts)
	t.Faults += int64(done.Faults)
	for signature, hits := range done.Hits {
		if known := cmp.Or(t.Compacted.Bugs.Get(signature), t.Compacted.Bugs.Find(signature)); known != nil {
			t.Hits[known.First.Signature] += int64(hits)
		}
	}
	if done.Inference >= t.Current.Base {
		for _, edge := range done.Unstable {
			t.Current.Unstable[edge%schemas.EdgeSpace] = true
		}
	}
}

func (t *Campaign) countTruncated(sequence *schemas.StateSequence) {
	if !sequence.Truncated || slices.Contains(t.RecentTruncated, sequence.Run.ID) {
		return
	}
	t.Truncated++
	t.RecentTruncated = append(t.RecentTruncated[max(len(t.RecentTruncated)-truncatedMemory+1, 0):], sequence.Run.ID)
}

// notePath reports whether the sequence is of a finding's input.
func (t *Campaign) notePath(sequence *schemas.StateSequence) bool {
	run := &sequence.Run
	failingSeed := run.Reason == schemas.ReasonRequested && run.Outcome != schemas.OutcomeOK && run.ID.Repeat == 0
	if run.Reason != schemas.ReasonFinding && run.Reason != schemas.ReasonMinimised && !failingSeed {
		return false
	}
	t.Paths[sha256.Sum256(seeds.Encode(run.Input))] = Path{run.Inference, sequence.States}
	return true
}

func (t *Campaign) countFinding(finding *schemas.Finding) {
	class := &t.Crashes
	if finding.Outcome == schemas.OutcomeHang {
		class = &t.Hangs
	}
	*class = findings{Count: class.Count + 1, Last: t.Clock.Last, Executions: t.Executions}
}

func (i *inference) setEpsilon(id schemas.InferenceID, order uint64, epsilon int) {
	if id == i.ID && order > i.Order {
		i.Order, i.Epsilon = order, epsilon
	}
}
