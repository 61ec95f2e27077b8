package folder

import (
	"slices"
	"time"

	"statewalk/internal/status"
	"statewalk/scheduler"
	"statewalk/schemas"
)

// A tally is all that the folder's files say, folded from the log. It does no I/O.
type tally struct {
	model    *scheduler.Model
	position schemas.Position

	campaign *schemas.Campaign
	ready    *schemas.Ready
	sessions int
	// first is the time of the first record.
	first time.Time
	clock schemas.Clock

	samplingStopped bool
	evictedTo       string
	damaged         map[schemas.Position]bool

	// doneJobs is a bit set, 64 jobs to a key.
	doneJobs                        map[schemas.JobID]uint64
	executions, published, messages int64
	crashing, timeouts, faults      int64
	truncated                       int64
	recentTruncated                 []schemas.ExecutionID

	signatures     map[string]bool
	crashes, hangs findings

	current inference
}

type findings struct {
	count int
	last  time.Time
	// executions is how many there had been by the last finding.
	executions int64
}

// inference holds what a rebuilt server makes void.
type inference struct {
	id       schemas.InferenceID
	order    uint64
	epsilon  int
	unstable map[uint32]bool
}

// A novelty is what a record added that deserves a file.
type novelty struct {
	entry   *scheduler.Entry
	finding *schemas.Finding
	// findingID counts crashes and hangs apart, from 0.
	findingID int
}

// truncatedMemory is how many truncated executions are remembered to recognise
// repeats. With a large server every one is truncated, so it must be bounded.
const truncatedMemory = 1024

func newTally() *tally {
	return &tally{
		model: scheduler.NewModel(), campaign: new(schemas.Campaign), ready: new(schemas.Ready),
		doneJobs: map[schemas.JobID]uint64{}, signatures: map[string]bool{}, damaged: map[schemas.Position]bool{},
		current: inference{unstable: map[uint32]bool{}},
	}
}

func tallyKinds() []schemas.Kind {
	kinds := append(scheduler.Kinds(), schemas.KindCampaign, schemas.KindReady, schemas.KindJobDone, schemas.KindFinding,
		schemas.KindCalibration, schemas.KindEpsilonChanged, schemas.KindStateSequence,
		schemas.KindSampling, schemas.KindEvicted, schemas.KindSetAside)
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func (t *tally) apply(record schemas.Record) novelty {
	if record.Position <= t.position {
		return novelty{}
	}
	t.position = record.Position
	if t.clock.Advance(record); t.first.IsZero() {
		t.first = record.Time
	}
	added := novelty{entry: t.model.Apply(record)}
	switch event := record.Event.(type) {
	case *schemas.Campaign:
		t.campaign, t.samplingStopped = event, false
		t.sessions++
		if event.Inference > t.current.id {
			t.current = inference{id: event.Inference, unstable: map[uint32]bool{}}
		}
	case *schemas.Ready:
		t.ready = event
	case *schemas.Sampling:
		t.samplingStopped = event.Stopped
	case *schemas.Evicted:
		t.evictedTo = event.Archive
	case *schemas.SetAside:
		t.damaged[event.Position] = true
	case *schemas.JobDone:
		t.countJob(event)
	case *schemas.Calibration:
		t.current.setEpsilon(event.Inference, event.Order, event.Epsilon)
	case *schemas.EpsilonChanged:
		t.current.setEpsilon(event.Inference, event.Order, event.Epsilon)
	case *schemas.StateSequence:
		t.countTruncated(event)
	case *schemas.Finding:
		if !t.signatures[event.Signature] {
			added.finding, added.findingID = event, t.countFinding(event)
		}
	}
	return added
}

func (t *tally) countJob(done *schemas.JobDone) {
	word, bit := done.Job/64, uint64(1)<<(done.Job%64)
	if t.doneJobs[word]&bit != 0 {
		return
	}
	t.doneJobs[word] |= bit
	t.executions += int64(done.Executions)
	t.published += int64(done.Published)
	t.messages += int64(done.Messages)
	t.crashing += int64(done.Crashes)
	t.timeouts += int64(done.Timeouts)
	t.faults += int64(done.Faults)
	if done.Inference == t.current.id {
		for _, edge := range done.Unstable {
			t.current.unstable[edge%schemas.EdgeSpace] = true
		}
	}
}

func (t *tally) countTruncated(sequence *schemas.StateSequence) {
	if !sequence.Truncated || slices.Contains(t.recentTruncated, sequence.Run.ID) {
		return
	}
	t.truncated++
	t.recentTruncated = append(t.recentTruncated[max(len(t.recentTruncated)-truncatedMemory+1, 0):], sequence.Run.ID)
}

func (t *tally) countFinding(finding *schemas.Finding) (id int) {
	t.signatures[finding.Signature] = true
	class := &t.crashes
	if finding.Outcome == schemas.OutcomeHang {
		class = &t.hangs
	}
	*class = findings{count: class.count + 1, last: t.clock.Last, executions: t.executions}
	return class.count - 1
}

func (i *inference) setEpsilon(id schemas.InferenceID, order uint64, epsilon int) {
	if id == i.id && order > i.order {
		i.order, i.epsilon = order, epsilon
	}
}

// stability also counts the unstable edges that the corpus lacks: it keeps
// only hits that repeat, and would otherwise look more stable than the server is.
func (t *tally) stability() float64 {
	edges := t.model.Edges()
	for edge := range t.current.unstable {
		if !t.model.Coverage().HasEdge(edge) {
			edges++
		}
	}
	return 1 - ratio(float64(len(t.current.unstable)), float64(edges))
}

func (t *tally) status(running bool) status.Status {
	states := 0
	for _, state := range t.model.States() {
		if state.ID != schemas.StartState {
			states++
		}
	}
	seconds := t.clock.Elapsed.Seconds()
	return status.Status{
		Campaign:            t.campaign.Name,
		Running:             running,
		ElapsedSeconds:      seconds,
		Sessions:            t.sessions,
		Executions:          t.executions,
		ExecutionsPerSecond: ratio(float64(t.executions), seconds),
		Messages:            t.messages,
		MessagesPerSecond:   ratio(float64(t.messages), seconds),
		Edges:               t.model.Edges(),
		SeedEdges:           t.model.SeedEdges(),
		Stability:           t.stability(),
		Corpus:              len(t.model.Corpus()),
		States:              states,
		Transitions:         len(t.model.Transitions()),
		Epsilon:             t.current.epsilon,
		Inference:           uint32(t.current.id),
		TracedShare:         ratio(float64(t.published), float64(t.executions)),
		TruncatedTraces:     t.truncated,
		Crashes:             t.crashes.count,
		Hangs:               t.hangs.count,
		CrashingExecutions:  t.crashing,
		Timeouts:            t.timeouts,
		Faults:              t.faults,
		TimeoutMS:           t.ready.Timeout.Milliseconds(),
		Address:             t.ready.Address,
		Reset:               string(t.ready.Reset),
		ResetReason:         t.ready.ResetReason,
		DiskBudget:          t.campaign.Settings.DiskBudget,
		SamplingStopped:     t.samplingStopped,
		EvictedTo:           t.evictedTo,
		DamagedEvents:       len(t.damaged),
	}
}

// ratio is 0 where there is nothing to divide by.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
