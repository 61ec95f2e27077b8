package campaign

import (
	"fmt"
	"slices"

	"statewalk/executor"
	"statewalk/internal/bug"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// recheck returns a revision of each finding that has no verdict on this build yet.
func recheck(server *executor.Server, bugs []*bug.Bug, notify func(string)) (revisions []schemas.Event, err error) {
	stale := slices.DeleteFunc(slices.Clone(bugs), func(b *bug.Bug) bool {
		return b.Best.Build == server.Build() && b.Best.Verdict != schemas.VerdictUnknown
	})
	if len(stale) == 0 {
		return nil, nil
	}
	notify(fmt.Sprintf("rechecking %s of an earlier build", text.Count(len(stale), "finding")))
	rechecks, err := server.Recheck(stale)
	for i, recheck := range rechecks {
		revisions = append(revisions, recheck.Revision)
		title := text.Escape([]byte(recheck.Revision.Title))
		switch {
		case recheck.Verdict == schemas.VerdictUnknown:
			notify(fmt.Sprintf("%s: %s; %s", recheck.Verdict, title, recheck.Why))
		case recheck.Verdict == schemas.VerdictDifferent:
			notify(fmt.Sprintf("%s: %s; now %s", recheck.Verdict, title, text.Escape([]byte(recheck.Title))))
		case recheck.Verdict == schemas.VerdictStillThere && !stale[i].Open():
			notify("reopened: " + title)
		case stale[i].Open():
			notify(fmt.Sprintf("%s: %s", recheck.Verdict, title))
		}
	}
	return revisions, err
}
