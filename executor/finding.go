package executor

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/agent"
	"statewalk/internal/text"
	"statewalk/schemas"
)

const (
	// signatureFrames is how much of a stack tells bugs apart. More would split
	// one bug by its callers.
	signatureFrames = 3
	// reruns measure whether a crash reproduces from a cold start, as `statewalk run` would run it.
	reruns = 3
	// maxFindings of each outcome are saved. Further ones are only counted.
	maxFindings = 1000
)

// causes find the kind of a crash in what a sanitizer or libc printed.
var causes = []*regexp.Regexp{
	regexp.MustCompile(`ERROR: AddressSanitizer: (?:attempting )?([a-zA-Z-]+)`),
	regexp.MustCompile(`runtime error: ([a-z][a-z -]*[a-z])`),
	regexp.MustCompile(`\*\*\* (stack smashing|buffer overflow) detected`),
	regexp.MustCompile("(Assertion) `.*' failed"),
}

// describe fills the parts of a finding that one execution shows.
func describe(result *agent.Result) *schemas.Finding {
	finding := &schemas.Finding{Outcome: result.Outcome, Signal: result.Signal, Output: result.Output}
	if result.Outcome == schemas.OutcomeHang {
		finding.Title = fmt.Sprintf("hang after message %d", result.Delivered)
		return finding
	}
	cause := unix.SignalName(unix.Signal(result.Signal))
	for _, pattern := range causes {
		if matches := pattern.FindAllSubmatch(result.Output, -1); len(matches) > 0 && result.Signal == int(unix.SIGABRT) {
			cause = string(matches[len(matches)-1][1])
			break
		}
	}
	finding.Title, finding.Stack = cause, result.Stack
	identity := cause
	own := result.Stack[min(result.OwnFrame, len(result.Stack)):]
	for i, frame := range own[:min(len(own), signatureFrames)] {
		place := frame.Function
		if place == "" {
			place = fmt.Sprintf("%s+%#x", frame.Module, frame.Offset)
		}
		if i == 0 && frame.File != "" {
			place += fmt.Sprintf(" (%s:%d)", filepath.Base(frame.File), frame.Line)
		}
		if i == 0 {
			finding.Title += " in " + place
		}
		identity += "\n" + place
	}
	finding.Signature = signature(identity)
	return finding
}

func signature(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%x", sum[:8])
}

// triage publishes a crash or hang if it is new. It returns the result to go on
// with, which is another if a time-out turns out to be no hang.
func (b *batch) triage(run schemas.Run, result *agent.Result) (*agent.Result, error) {
	if result.Outcome == schemas.OutcomeHang {
		return b.triageHang(run, result)
	}
	finding := describe(result)
	defer b.countHit(finding.Signature)
	if !b.isNew(finding) {
		return result, nil
	}
	finding.Reruns, finding.Reproduced = b.rerun(finding, run.Input, schemas.ResetCold)
	if finding.Reruns == reruns && finding.Reproduced == 0 && b.server.reset == schemas.ResetFork {
		if _, forked := b.rerun(finding, run.Input, schemas.ResetFork); forked == reruns {
			b.signatures[finding.Signature] = true
			b.server.options.Notify("ignoring a crash that happens in every forked copy of the server but never in a fresh one " +
				"(--reset cold avoids it): " + text.Escape([]byte(finding.Title)))
			return result, nil
		}
	}
	return result, b.report(run, finding)
}

// rerun counts how often an input crashes the same way again. It ignores an
// error, so that the crash is published even if the campaign stops now.
func (b *batch) rerun(finding *schemas.Finding, input schemas.Input, reset schemas.Reset) (runs, reproduced int) {
	order := b.server.order(input)
	order.Reset, order.Timeout = reset, b.patientTimeout()
	for ; runs < reruns; runs++ {
		again, _, err := b.execute(order)
		if err != nil {
			break
		}
		if again.Outcome == schemas.OutcomeCrash && describe(again).Signature == finding.Signature {
			reproduced++
		}
	}
	return runs, reproduced
}

// triageHang tells hangs apart by what they ran that no working input did: a
// new edge, or a loop that went round more often than ever.
func (b *batch) triageHang(run schemas.Run, result *agent.Result) (*agent.Result, error) {
	const mostRuns = 1 << 7
	var marks schemas.Coverage
	for _, hit := range result.Coverage {
		if !b.covered.HasEdge(hit.Edge()) || hit.Classes() == mostRuns && !b.covered.Has(hit) {
			marks = append(marks, hit)
		}
	}
	identity := signature(fmt.Sprint(marks))
	defer b.countHit(identity)
	if b.hung.Covers(marks) && (len(marks) > 0 || b.saved[schemas.OutcomeHang] > 0) {
		return result, nil
	}
	order := b.server.order(run.Input)
	order.Reset, order.Timeout = schemas.ResetCold, b.patientTimeout()
	again, _, err := b.execute(order)
	switch {
	case err != nil:
		return nil, err
	case again.Outcome == schemas.OutcomeCrash:
		return b.triage(run, again)
	case again.Outcome == schemas.OutcomeOK && again.Slowest <= b.server.timeout:
		return again, nil
	}
	b.hung.Add(marks)
	finding := describe(again)
	finding.Signature, finding.Marks, finding.Reruns, finding.Reproduced = identity, marks, 1, 1
	// An input that is only slow is neither a finding nor worth fuzzing.
	if again.Outcome == schemas.OutcomeOK || !b.isNew(finding) {
		return result, nil
	}
	return result, b.report(run, finding)
}

// countHit counts only what is a finding.
func (b *batch) countHit(signature string) {
	if !b.signatures[signature] {
		return
	}
	if b.done.Hits == nil {
		b.done.Hits = map[string]int{}
	}
	b.done.Hits[signature]++
}

// patientTimeout is long enough that exceeding it is no accident of scheduling.
func (b *batch) patientTimeout() time.Duration { return max(defaultTimeout, 2*b.server.timeout) }

func (b *batch) isNew(finding *schemas.Finding) bool {
	return !b.signatures[finding.Signature] && b.saved[finding.Outcome] < maxFindings
}

func (b *batch) report(run schemas.Run, finding *schemas.Finding) error {
	finding.Execution, finding.Inference, finding.Task = run.ID, run.Inference, run.Task
	finding.Entry, finding.Input = run.Entry, run.Input
	b.noteFinding(finding)
	if b.saved[finding.Outcome] == maxFindings {
		b.server.options.Notify(fmt.Sprintf("%d findings of kind %s are saved; further ones will only be counted", maxFindings, finding.Outcome))
	}
	if err := b.publish(finding); err != nil || !run.Task.Mutates() {
		return err
	}
	result, _, err := b.execute(traced(b.server.order(run.Input)))
	if err != nil {
		return err
	}
	run.Reason = schemas.ReasonFinding
	return b.emit(executionOf(run, result))
}
