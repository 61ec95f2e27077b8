package executor

import (
	"cmp"
	"slices"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/mutator"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

const (
	// One job in checkEvery has an input forked however plain it is, when its loop has had time to drift.
	checkEvery = 8
	// A batch of trials takes about a quarter of a job, at first by a guess.
	firstTrials, batchesPerJob = 64, 4
)

// A lead is an input that is worth a fork.
type lead struct {
	run   schemas.Run
	trial agent.Execution
	// position is where its trial started.
	position int
	unzeroed bool
}

// A screening is a job's inputs being run in place, to pick out the few that are worth a fork. Nothing is
// believed of a trial but that it showed nothing new.
type screening struct {
	*batch
	loop   *loop
	inputs *mutator.Mutator
	leads  []lead
	// unfinished counts those that must be forked to have been run at all.
	unfinished int
	checked    bool
	// stacks has those of the crashes among the leads.
	stacks map[uint64]bool
	// hangs has the signatures of Opening.Hangs.
	hangs []string
	// mishaps are the inputs that trimming made, and that did not finish.
	mishaps []lead
}

// screen takes the job's steps until the deadline. It leaves the rest to forks if there is no loop to be had.
func (b *batch) screen(inputs *mutator.Mutator, deadline time.Time) (finished bool, err error) {
	s := &screening{batch: b, inputs: inputs, stacks: map[uint64]bool{}, loop: b.server.newLoop(b.job.Parent[:b.job.Position], b.watched())}
	if b.loopsUnzeroed() {
		// Garbage would pass for new states.
		s.loop.opening.Unzeroed, s.loop.opening.Places = true, nil
	}
	b.covered.CopyClasses(s.loop.opening.Known)
	s.loop.opening.Seen = b.sighted
	for _, hit := range b.echoes {
		s.loop.opening.Known[hit.Edge()] |= hit.Classes()
	}
	for _, each := range b.bugs.All() {
		// Marks that a working input has had since are no proof of a hang.
		if marks := each.First.Marks; each.First.Inference >= b.inference && len(b.covered.Lacks(marks)) > 0 && marks[0].Classes() == mostRuns {
			s.loop.opening.Hangs, s.hangs = append(s.loop.opening.Hangs, marks), append(s.hangs, each.First.Signature)
		}
	}
	start := time.Now()
	finished, err = s.run(deadline)
	b.earn(time.Since(start), b.job.Unguided)
	// Crashes are too precious to wait for trimming, which a stop may interrupt.
	err = b.tolerate(err)
	if err == nil {
		err = s.followAll(lead.crashed)
	}
	if err == nil {
		err = b.tolerate(s.trimLeads())
	}
	if err == nil {
		err = s.followAll(func(lead) bool { return true })
	}
	return finished, err
}

func (l lead) crashed() bool { return l.trial.Verdict == contract.VerdictCrashed }

// followAll takes the chosen leads off the list.
func (s *screening) followAll(chosen func(lead) bool) (err error) {
	s.leads = slices.DeleteFunc(s.leads, func(l lead) bool {
		if chosen(l) && err == nil {
			err = s.tolerate(s.follows(&l))
			return true
		}
		return false
	})
	return err
}

func (s *screening) run(deadline time.Time) (finished bool, err error) {
	b, size := s.batch, firstTrials
	for end := min(b.job.Start+b.job.Count, s.inputs.Steps()); b.job.Start+b.done.Steps < end; {
		start := time.Now()
		if s.done.InPlace+len(s.leads) > 0 && start.Add(time.Duration(s.unfinished)*b.forkCost).After(deadline) {
			break
		}
		refusal, err := s.loop.open()
		if err != nil {
			return true, fault{err}
		}
		// The garbage may be what stops the server, before the first message.
		if refusal != "" && s.loop.opening.Unzeroed != b.server.options.Unzeroed {
			s.loop.opening.Unzeroed = false
			continue
		}
		if b.refusals.note(refusal != "") {
			err = b.descend(refusal)
		}
		if refusal != "" || err != nil {
			return false, err
		}
		next := s.fill(size, end)
		s.loop.trials.Learn, s.loop.trials.Limit = true, max(time.Until(deadline), 1)
		done := 0
		if len(b.steps) > 0 {
			tried, err := s.loop.try()
			if err != nil {
				return true, fault{err}
			}
			done = s.count(tried)
			s.sort(tried)
		}
		if done < len(b.steps) {
			next = b.steps[done]
		}
		b.done.Steps = next - b.job.Start
		size = int(min(max(time.Duration(done)*b.job.Time/batchesPerJob/(time.Since(start)+1), firstTrials), contract.MaxBatchInputs))
	}
	return true, nil
}

// fill adds up to size inputs, and returns the step after them.
func (s *screening) fill(size, end int) (step int) {
	b := s.batch
	b.steps, b.applied = b.steps[:0], b.applied[:0]
	for step = b.job.Start + b.done.Steps; step < end && len(b.steps) < size && !s.loop.trials.Full(); step++ {
		input, operators, ok := s.inputs.Into(&b.scratch, step)
		if !ok {
			continue
		}
		var wishes uint32
		if b.job.ID%checkEvery == 0 && !s.checked && s.done.InPlace > 0 && len(b.steps) >= size/2 {
			wishes, s.checked = contract.WishDigest, true
		}
		s.loop.add(input, wishes)
		// An empty name ends an input's.
		b.steps, b.applied = append(b.steps, step), append(append(b.applied, operators...), "")
	}
	return step
}

// count returns how many trials are done. Those that did not finish are counted when they are forked.
func (s *screening) count(tried *agent.BatchResult) int {
	b, applied := s.batch, s.applied
	for range tried.Done {
		end := slices.Index(applied, "")
		b.countOperators(applied[:end])
		applied = applied[end+1:]
	}
	runs, messages := tried.Done, tried.Delivered
	for _, trial := range tried.Notable {
		if trial.Verdict == contract.VerdictAbandoned || trial.Verdict == contract.VerdictLate && trial.Hang == 0 {
			runs, messages, s.unfinished = runs-1, messages-trial.Delivered, s.unfinished+1
		}
	}
	s.countRuns(runs, messages)
	return tried.Done
}

func (s *screening) countRuns(runs, messages int) {
	done := &s.done
	s.faults = 0
	done.Executions, done.InPlace = done.Executions+runs, done.InPlace+runs
	done.Messages, done.Resumed = done.Messages+messages+runs*s.loop.position, done.Resumed+runs*s.loop.position
}

// sort makes leads of the notable trials, but only counts the crashes and hangs that are known.
func (s *screening) sort(tried *agent.BatchResult) {
	b := s.batch
	for _, trial := range tried.Notable {
		switch crashed := trial.Verdict == contract.VerdictCrashed; {
		case trial.Hang > 0:
			b.done.Timeouts++
			b.countSignature(s.hangs[trial.Hang-1])
			continue
		case crashed && b.countKnownCrash(trial.Digest):
			continue
		case crashed && !s.stacks[trial.Digest]:
			s.unfinished, s.stacks[trial.Digest] = s.unfinished+1, true
		}
		step := b.steps[trial.Index]
		input, operators, _ := s.inputs.Input(step)
		run := b.runOf(step, input)
		run.Operators = operators
		s.leads = append(s.leads, lead{run: run, trial: trial, position: s.loop.position, unzeroed: s.loop.opening.Unzeroed})
	}
}

// trimLeads also puts the leads in order of worth, and drops those that have only new hit counts if time is short.
func (s *screening) trimLeads() error {
	b := s.batch
	slices.SortStableFunc(s.leads, func(x, y lead) int { return cmp.Compare(b.newEdges(y.trial.News), b.newEdges(x.trial.News)) })
	const mostStates = 4
	counts, states := b.affordableCounts(), mostStates
	for i := range s.leads {
		l := &s.leads[i]
		if len(l.trial.News) > 0 && b.newEdges(l.trial.News) == 0 {
			counts--
			if counts < 0 {
				l.trial.News, l.trial.Digest = nil, 0
			}
		}
		if l.trial.Verdict != contract.VerdictFinished {
			continue
		}
		if len(l.trial.News) == 0 {
			if l.trial.State == 0 || b.forStates <= 0 || states == 0 {
				continue
			}
			states--
		}
		if b.settings.Uses(schemas.TechniqueTrimming) {
			if err := s.trim(l); err != nil {
				return fault{err}
			}
		}
	}
	s.leads = append(s.leads, s.mishaps...)
	return nil
}

func (b *batch) newEdges(news schemas.Coverage) (count int) {
	for _, hit := range news {
		if !b.covered.HasEdge(hit.Edge()) {
			count++
		}
	}
	return count
}
