package executor

import (
	"time"

	"statewalk/internal/bug"
	"statewalk/schemas"
)

// follow reports whether a crash that looks new is a finding of an earlier build, whose
// line has moved. If so, it publishes a revision of that finding, which keeps its ID.
func (b *batch) follow(finding *schemas.Finding) bool {
	for _, each := range b.bugs.All() {
		if each.Best.Inference >= b.inference {
			continue
		}
		if revision := b.bench().moved(each.Best, finding); revision != nil {
			revision.Inference = b.inference
			// If that fails, so does publishing the crash as a new one.
			if b.publish(revision) != nil {
				return false
			}
			b.noteFinding(revision, time.Now())
			b.mine[revision.Signature] = true
			return true
		}
	}
	return false
}

// moved returns the next revision of earlier if its input now ends as now did, and otherwise nil.
func (b bench) moved(earlier, now *schemas.Finding) *schemas.Finding {
	if bug.Wanders(now) || !bug.Resembles(earlier, now) {
		return nil
	}
	revision := *bug.Upgraded(earlier)
	revision.Keys, revision.Replies = now.Keys, nil
	revision.Rounds++
	if adopted, _ := b.adopt(&revision, revision.Input); !adopted {
		return nil
	}
	return &revision
}
