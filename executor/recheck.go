package executor

import (
	"bytes"
	"fmt"
	"slices"

	"statewalk/executor/internal/symbols"
	"statewalk/internal/bug"
	"statewalk/schemas"
)

// A Recheck is what a finding's inputs do on this build.
type Recheck struct {
	Verdict schemas.Verdict
	// Title is that of the crash or hang that they end in, if any.
	Title string
	// Revision is the finding as it stands now. If the bug is still there, it has the present line numbers.
	Revision *schemas.Finding
}

// Recheck runs the smallest and the original input of each bug from cold starts.
func (s *Server) Recheck(bugs []*bug.Bug) ([]Recheck, error) {
	if s.onExit == "" && slices.ContainsFunc(bugs, func(b *bug.Bug) bool { return b.Best.Fault == bug.FaultExit }) {
		s.onExit = ReportExit
	}
	smallest := make([]*schemas.Finding, len(bugs))
	for i, b := range bugs {
		var err error
		if smallest[i], err = s.bench().retry(b.Best, b.Best.Input); err != nil {
			return nil, fmt.Errorf("rechecking %s: %w", b.Best.Signature, err)
		}
	}
	rechecks := make([]Recheck, len(bugs))
	for i, b := range bugs {
		again := smallest[i]
		// A fix may stop the smallest input and no more.
		if again == nil {
			var err error
			if again, err = s.bench().retry(b.Best, b.First.Input); err != nil {
				return nil, fmt.Errorf("rechecking %s: %w", b.Best.Signature, err)
			}
			// The longer input may go on to another finding, which has a verdict of its own.
			if again != nil && slices.ContainsFunc(smallest, func(other *schemas.Finding) bool { return other != nil && bug.Same(other, again) }) {
				again = nil
			}
		}
		verdict := s.verdict(b.Best, again)
		rechecks[i] = Recheck{Verdict: verdict, Revision: s.revise(b.Best, again, verdict)}
		if again != nil {
			rechecks[i].Title = again.Title
		}
	}
	return rechecks, nil
}

// retry runs an input as a finding's own was run. It returns the first crash or hang, or nil
// if there is none in as many runs as the finding's rate calls for.
func (b bench) retry(finding *schemas.Finding, input schemas.Input) (again *schemas.Finding, err error) {
	runs := reruns
	if finding.Reproduced < finding.Reruns {
		runs *= flakyReruns
	}
	for ; runs > 0 && again == nil && err == nil; runs-- {
		again, err = b.show(b.coldOrder(finding, input))
	}
	return again, err
}

// verdict is for a finding whose input now ends in again, which is nil if the server survives.
func (s *Server) verdict(finding, again *schemas.Finding) schemas.Verdict {
	switch {
	case again == nil && !s.has(bug.Sanitizer(finding)):
		return schemas.VerdictUnknown
	case again == nil && finding.Reproduced == 0:
		return schemas.VerdictUnproven
	case again == nil:
		return schemas.VerdictFixed
	case bug.Resembles(finding, again):
		return schemas.VerdictStillThere
	}
	return schemas.VerdictDifferent
}

func (s *Server) revise(finding, again *schemas.Finding, verdict schemas.Verdict) *schemas.Finding {
	revision := *bug.Upgraded(finding)
	revision.Build, revision.Rechecks = s.build, finding.Rechecks+1
	// A build that cannot see a bug does not reopen it.
	if verdict != schemas.VerdictUnknown || !finding.Verdict.Closes() {
		revision.Verdict = verdict
	}
	if verdict != schemas.VerdictStillThere {
		return &revision
	}
	if !slices.EqualFunc(again.Input, finding.Input, bytes.Equal) {
		revision.Rounds, revision.Minimal = 0, false
	}
	if !bug.Wanders(finding) {
		revision.Keys = again.Keys
	}
	takeOver(&revision, again)
	return s.withoutSecrets(&revision).(*schemas.Finding)
}

// has reports whether the build has the named sanitizer. Any build has the one without a name.
func (s *Server) has(sanitizer string) bool {
	if sanitizer == "" || sanitizer == bug.SanitizerLeak {
		return sanitizer == "" || s.leaks
	}
	prefix := map[string]string{bug.SanitizerAddress: "__asan_version_mismatch_check", bug.SanitizerUndefined: "__ubsan_handle_"}[sanitizer]
	return slices.ContainsFunc(s.files, func(path string) bool {
		module, err := symbols.Open(path)
		if err != nil {
			return false
		}
		defer module.Close()
		return module.Calls(prefix)
	})
}
