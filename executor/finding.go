package executor

import (
	"crypto/sha256"
	"fmt"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/internal/bug"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// maxFindings of each outcome are saved. Further ones are only counted.
const maxFindings = 1000

// mostRuns is the highest class of hit counts.
const mostRuns = 1 << 7

func (b *batch) bench() bench {
	return bench{b.server, func(order agent.Order) (*agent.Result, error) {
		result, _, err := b.execute(order)
		return result, err
	}, &b.bugs}
}

// triage publishes the crash or hang that an order ended in, if it is new. It returns
// the result to go on with, which is another if a time-out turns out to be no hang.
func (b *batch) triage(run schemas.Run, order agent.Order, result *agent.Result) (*agent.Result, error) {
	if result.Outcome == schemas.OutcomeHang {
		b.done.Timeouts++
		return b.triageHang(run, order, result)
	}
	b.done.Crashes++
	finding := describe(result)
	defer b.countHit(finding)
	if !b.isNew(finding) {
		return result, nil
	}
	// Errors are ignored, so that the crash is published even if the campaign stops now.
	finding.Input = run.Input
	_ = b.confirm(finding, order)
	if finding.Reruns > 0 && finding.Reproduced == 0 && b.server.reset == schemas.ResetFork && b.blameFork(finding) {
		return result, nil
	}
	// With no stack and no second time, it was someone else who ended the server.
	if finding.Fault == bug.FaultExit && len(finding.Stack) == 0 && finding.Reproduced == 0 {
		return result, nil
	}
	return result, b.report(run, finding)
}

// confirm also finds out whether the finding needs the garbage that the order may have had.
func (b *batch) confirm(finding *schemas.Finding, order agent.Order) error {
	bench := b.bench()
	if order.Unzeroed && !b.server.options.Unzeroed {
		zeroed, err := bench.show(bench.coldOrder(finding, finding.Input))
		finding.Unzeroed = !bug.Same(finding, zeroed) && (zeroed == nil || !bug.Wanders(finding))
		if err != nil {
			return err
		}
	}
	return bench.confirm(finding)
}

// blameFork reports whether a crash that no fresh server has is one that every forked copy has.
func (b *batch) blameFork(finding *schemas.Finding) bool {
	bench := b.bench()
	order := bench.coldOrder(finding, finding.Input)
	order.Reset = schemas.ResetFork
	if r, err := bench.measure(finding, order); err != nil || len(r.agreeing) < r.runs {
		return false
	}
	b.ignored[finding.Signature] = true
	b.server.options.Notify("ignoring a crash that happens in every forked copy of the server but never in a fresh one " +
		"(--reset cold avoids it): " + text.Escape([]byte(finding.Title)))
	return true
}

// marksOf returns what a hang ran that no working input did: a loop that went
// round more often than ever, or else new edges.
func (b *batch) marksOf(result *agent.Result) schemas.Coverage {
	var loops, edges schemas.Coverage
	for _, hit := range result.Coverage {
		if hit.Classes() == mostRuns && !b.covered.Has(hit) {
			loops = append(loops, hit)
		} else if !b.covered.HasEdge(hit.Edge()) {
			edges = append(edges, hit)
		}
	}
	if len(loops) > 0 {
		return loops
	}
	return edges
}

// triageHang confirms a time-out with a longer one. That is slow, so the stack and the marks first rule out known hangs.
func (b *batch) triageHang(run schemas.Run, order agent.Order, result *agent.Result) (*agent.Result, error) {
	marks := b.marksOf(result)
	finding := describeHang(result, marks)
	defer func() { b.countHit(finding) }()
	if !b.isNew(finding) {
		return result, nil
	}
	if b.hung.Covers(marks) && (len(marks) > 0 || b.saved[schemas.OutcomeHang] > 0 && b.suspected[finding.Signature]) {
		finding = b.hangWith(marks)
		return result, nil
	}
	b.suspected[finding.Signature] = true
	order = b.bench().coldOrder(&schemas.Finding{Unzeroed: order.Unzeroed}, run.Input)
	again, _, err := b.execute(order)
	switch {
	case err != nil:
		return nil, err
	case again.Outcome == schemas.OutcomeCrash:
		return b.triage(run, order, again)
	case again.Outcome == schemas.OutcomeOK && again.Slowest <= b.server.timeout:
		return again, nil
	}
	b.hung.Add(marks)
	// An input that is only slow is neither a finding nor worth fuzzing.
	if again.Outcome == schemas.OutcomeOK {
		return result, nil
	}
	first := finding
	finding = describeHang(again, marks)
	finding.Input, finding.Reruns, finding.Reproduced = run.Input, 1, 1
	if b.isNew(finding) {
		bug.Settle(finding, []*schemas.Finding{first})
		_ = b.confirm(finding, order) // As for a crash.
	}
	return result, b.report(run, finding)
}

// describeHang tells a hang that has no stack from others by its marks.
func describeHang(result *agent.Result, marks schemas.Coverage) *schemas.Finding {
	finding := describe(result)
	finding.Marks = marks
	if len(finding.Stack) == 0 {
		sum := sha256.Sum256(fmt.Append(nil, marks))
		finding.Signature = fmt.Sprintf("%x", sum[:6])
		finding.Keys = []string{finding.Signature}
	}
	return finding
}

// countHit counts only what is a finding. finding may be nil.
func (b *batch) countHit(finding *schemas.Finding) {
	if finding == nil {
		return
	}
	if known := b.bugs.Find(bug.Upgraded(finding).Keys...); known != nil {
		b.countSignature(known.First.Signature)
	}
}

func (b *batch) countSignature(signature string) {
	if b.done.Hits == nil {
		b.done.Hits = map[string]int{}
	}
	b.done.Hits[signature]++
}

// isNew also holds for a bug that was taken for fixed.
func (b *batch) isNew(finding *schemas.Finding) bool {
	if known := b.bugs.Find(finding.Keys...); known != nil {
		return !known.Open() && !b.ignored[finding.Signature]
	}
	return !b.ignored[finding.Signature] && b.saved[finding.Outcome] < maxFindings
}

// report publishes a finding as it is, so that nothing that happens while it is minimised can lose it.
func (b *batch) report(run schemas.Run, finding *schemas.Finding) error {
	// Another executor may have been first, and a loop may have turned out to be a known one.
	if !b.isNew(finding) {
		return nil
	}
	finding.Execution, finding.Inference, finding.Task, finding.Entry = run.ID, run.Inference, run.Task, run.Entry
	finding.Build = b.server.build
	if closed := b.bugs.Find(finding.Keys...); closed != nil {
		finding.Signature, finding.Rechecks, finding.Verdict = closed.First.Signature, closed.Best.Rechecks+1, schemas.VerdictStillThere
	}
	b.noteFinding(finding, time.Now())
	b.mine[finding.Signature] = true
	if b.saved[finding.Outcome] == maxFindings {
		b.server.options.Notify(fmt.Sprintf("%d findings of kind %s are saved; further ones will only be counted", maxFindings, finding.Outcome))
	}
	if err := b.publish(finding); err != nil || !run.Task.Mutates() {
		return err
	}
	// An input that only leaks, or needs garbage, is published for its coverage if it has any.
	if finding.Unzeroed || finding.Fault == bug.FaultLeak {
		return nil
	}
	run.Reason = schemas.ReasonFinding
	return b.trace(run)
}

// trace publishes a run with snapshots, so that it gets states.
func (b *batch) trace(run schemas.Run) error {
	result, _, err := b.execute(traced(b.server.order(run.Input)))
	if err != nil {
		return err
	}
	return b.emit(executionOf(run, result))
}
