package executor

import (
	"bytes"
	"fmt"
	"slices"

	"statewalk/executor/internal/symbols"
	"statewalk/internal/bug"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// A Recheck is what a finding's inputs do on this build.
type Recheck struct {
	Verdict schemas.Verdict
	// Title is that of the crash or hang that they end in, if any, and Why the reason if it cannot tell.
	Title, Why string
	// Revision is the finding as it stands now. If the bug is still there, it has the present line numbers.
	Revision *schemas.Finding
}

// Recheck runs the smallest and the original input of each bug from cold starts.
func (s *Server) Recheck(bugs []*bug.Bug) ([]Recheck, error) {
	smallest := make([]retried, len(bugs))
	for i, b := range bugs {
		var err error
		smallest[i], err = s.retry(b.Best, b.Best.Input)
		if err != nil {
			return nil, err
		}
	}
	rechecks := make([]Recheck, len(bugs))
	for i, b := range bugs {
		now := smallest[i]
		// A fix may stop the smallest input and no more.
		if now.again == nil {
			original, err := s.retry(b.Best, b.First.Input)
			if err != nil {
				return nil, err
			}
			now.read = now.read || original.read
			// The longer input may go on to another finding, which has a verdict of its own.
			if !slices.ContainsFunc(smallest, func(other retried) bool { return other.again != nil && bug.Same(other.again, original.again) }) {
				now.again = original.again
			}
		}
		rechecks[i] = s.verdict(b.Best, now)
		rechecks[i].Revision = s.revise(b.Best, now.again, rechecks[i].Verdict)
	}
	return rechecks, nil
}

// retried is what came of an input of a finding.
type retried struct {
	// again is the crash or hang, or nil if the server survives.
	again *schemas.Finding
	// read says that the server took some of the input.
	read bool
}

// retry runs an input as a finding's own was run, until it fails or as often as the finding's rate calls for.
func (s *Server) retry(finding *schemas.Finding, input schemas.Input) (r retried, err error) {
	// An exit that was a finding is looked for, whatever exits mean now.
	if usual := s.onExit; finding.Fault == bug.FaultExit {
		s.onExit = ReportExit
		defer func() { s.onExit = usual }()
	}
	runs := reruns
	if finding.Reproduced < finding.Reruns {
		runs *= flakyReruns
	}
	for ; runs > 0 && r.again == nil; runs-- {
		result, err := s.execute(s.bench().coldOrder(finding, input))
		if err != nil {
			return r, fmt.Errorf("rechecking %s: %w", finding.Signature, err)
		}
		r.read = r.read || result.Read
		if result.Outcome != schemas.OutcomeOK {
			r.again = describe(result)
			r.again.Input = input
		}
	}
	return r, nil
}

func (s *Server) verdict(finding *schemas.Finding, now retried) Recheck {
	if now.again != nil && bug.Resembles(finding, now.again) {
		return Recheck{Verdict: schemas.VerdictStillThere, Title: now.again.Title}
	} else if now.again != nil {
		return Recheck{Verdict: schemas.VerdictDifferent, Title: now.again.Title}
	}
	switch sanitizer := bug.Sanitizer(finding); {
	case !now.read:
		return Recheck{Verdict: schemas.VerdictUnknown, Why: "the server did not read the input"}
	case sanitizer == bug.SanitizerLeak && s.config.Features&contract.FeatureLeaks == 0:
		return Recheck{Verdict: schemas.VerdictUnknown, Why: "--leaks=false or detect_leaks=0 turns off the check that saw it"}
	case !s.has(sanitizer):
		return Recheck{Verdict: schemas.VerdictUnknown, Why: "build with -fsanitize=" + sanitizer + ", which saw it"}
	case finding.Reproduced == 0:
		return Recheck{Verdict: schemas.VerdictUnproven}
	}
	return Recheck{Verdict: schemas.VerdictFixed}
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
	switch sanitizer {
	case "":
		return true
	case bug.SanitizerLeak:
		return s.leaks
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
