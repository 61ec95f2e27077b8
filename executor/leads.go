package executor

import (
	"math/bits"
	"time"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// A fork with snapshots costs as much as a hundred trials or more. So that hit counts, states and transitions cannot
// crowd out the trials, each may take one part in so many of the time that those have had.
const (
	countsShare, statesShare, transitionsShare = 5, 8, 24
	// savings is the most that each can save up.
	savings = time.Second
	// advance is what hit counts start with, and states at full guidance. The first seconds are when edges come fastest.
	advance = savings / 4
)

// looping is what an Executor keeps from one screening to the next.
type looping struct {
	checks, refusals record
	warned           bool
	// echoes are the hits that trials show and forks do not, and unconfirmed those that have done so once.
	echoes      schemas.Coverage
	unconfirmed schemas.CoverageSet
	// sighted is as contract.Loop.Seen, for the inference sightedIn.
	sighted   []byte
	sightedIn schemas.InferenceID
	crashes   map[uint64]*crashSite
	// The time that is left for leads of each kind, and what the last with new hit counts took.
	forCounts, forStates, forTransitions, countCost time.Duration
	// forkCost is about what an input takes that a loop cannot finish.
	forkCost time.Duration
}

// A crashSite is a stack that trials have crashed in.
type crashSite struct {
	signature string
	hits      int
	// job is the last that forked it.
	job schemas.JobID
}

func (l *looping) earn(spent time.Duration, unguided int) {
	guided := less(spent, unguided)
	l.forCounts = min(l.forCounts+spent/countsShare, savings)
	l.forStates = min(l.forStates+guided/statesShare, savings)
	l.forTransitions = min(l.forTransitions+guided/transitionsShare, savings)
}

func (l *looping) affordableCounts() int {
	if l.forCounts <= 0 {
		return 0
	}
	return 1 + int(l.forCounts/max(l.countCost, time.Millisecond))
}

// watched returns the places whose values pick the samples, if there is time for one.
func (b *batch) watched() []schemas.Place {
	if b.sightedIn != b.job.Inference || b.sighted == nil {
		b.sighted, b.sightedIn = make([]byte, contract.MaxSightings), b.job.Inference
		b.forStates = less(advance, b.job.Unguided)
	}
	if learned := b.learned[b.job.Inference]; learned != nil && b.samples() && b.job.Thinning < 100 && max(b.forStates, b.forTransitions) > 0 {
		return learned.Places
	}
	return nil
}

// countKnownCrash reports whether a stack is known to be a finding's. It is forked again now and then, since
// the stack is not all that tells findings apart.
func (b *batch) countKnownCrash(stack uint64) bool {
	site := b.crashes[stack]
	if site == nil {
		return false
	}
	site.hits++
	if bits.OnesCount(uint(site.hits)) == 1 {
		return false
	}
	b.countCrash(site)
	return true
}

func (b *batch) countCrash(site *crashSite) {
	b.done.Crashes++
	b.countSignature(site.signature)
}

// follows forks a lead, if it is still worth that.
func (b *batch) follows(l *lead) error {
	start, trial := time.Now(), &l.trial
	switch {
	case l.crashed():
		return b.followCrash(l)
	case trial.Verdict != contract.VerdictFinished:
		defer func() { b.forkCost += (time.Since(start) - b.forkCost) / 8 }()
		return b.try(l.run)
	case !b.covered.Covers(trial.News):
		edges := b.newEdges(trial.News)
		err := b.followCoverage(l, edges > 0)
		if edges == 0 {
			b.countCost = time.Since(start)
			b.forCounts -= b.countCost
		}
		return err
	case trial.State != 0 && b.sighted[trial.State] == 0 && b.forStates > 0:
		defer func() { b.forStates -= time.Since(start) }()
	case trial.Transition != 0 && b.sighted[trial.Transition] == 0 && b.forTransitions > 0:
		defer func() { b.forTransitions -= time.Since(start) }()
	case trial.Digest != 0 && len(trial.News) == 0:
		return b.followCoverage(l, false)
	default:
		return nil
	}
	b.sighted[trial.State], b.sighted[trial.Transition] = 1, 1
	done, err := b.executeTimed(traced(b.server.order(l.run.Input)))
	if err == nil {
		_, err = b.weigh(l.run, done)
	}
	return err
}

// recheck forks a lead as it was tried, and holds the two against each other.
func (b *batch) recheck(l *lead) (*timedResult, error) {
	order := b.server.order(l.run.Input)
	order.Replies, order.Unzeroed = true, l.unzeroed
	result, elapsed, err := b.execute(order)
	if err == nil {
		err = b.check(&l.trial, l.position, order, result)
	}
	return &timedResult{order, result, elapsed}, err
}

func (b *batch) followCrash(l *lead) error {
	// An earlier lead of this job may have made it known.
	if site := b.crashes[l.trial.Digest]; site != nil && site.job == b.job.ID {
		b.countCrash(site)
		return nil
	}
	forked, err := b.recheck(l)
	if err != nil {
		return err
	} else if forked.Outcome == schemas.OutcomeOK {
		return b.weighLead(l, forked, true)
	}
	_, err = b.triage(l.run, forked.order, forked.Result)
	if err != nil || forked.Outcome != schemas.OutcomeCrash {
		return err
	}
	const maxSites = 1 << 16
	if known := b.bugs.Find(describe(forked.Result).Keys...); known != nil && len(b.crashes) < maxSites {
		if site := b.crashes[l.trial.Digest]; site == nil || site.signature != known.First.Signature {
			b.crashes[l.trial.Digest] = &crashSite{signature: known.First.Signature}
		}
		b.crashes[l.trial.Digest].job = b.job.ID
	}
	return nil
}

func (b *batch) followCoverage(l *lead, newEdges bool) error {
	forked, err := b.recheck(l)
	if err != nil {
		return err
	}
	return b.weighLead(l, forked, newEdges)
}

func (b *batch) weighLead(l *lead, forked *timedResult, newEdges bool) (err error) {
	// Coverage is taken only from runs with zeroed memory.
	if forked.order.Unzeroed != b.server.options.Unzeroed && forked.Outcome == schemas.OutcomeOK {
		forked, err = b.executeTimed(b.server.order(l.run.Input))
	}
	if err != nil {
		return err
	}
	verdict, err := b.weigh(l.run, forked)
	if err == nil && verdict == schemas.ReasonCoverage && (newEdges || b.server.leaks) {
		err = b.probe(l.run)
	}
	for _, hit := range b.covered.Lacks(l.trial.News) {
		if !b.unconfirmed.Add(schemas.Coverage{hit}) {
			b.echoes = append(b.echoes, hit)
		}
	}
	return err
}
