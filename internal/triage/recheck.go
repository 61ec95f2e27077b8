// Package triage works on findings and inputs after fuzzing, with a server at hand.
package triage

import (
	"context"
	"fmt"
	"slices"

	"statewalk/executor"
	"statewalk/internal/bug"
	"statewalk/internal/folder"
	"statewalk/schemas"
)

// Recheck runs each finding's inputs against a server, and sets its Recheck.
func Recheck(ctx context.Context, listing folder.Listing, options executor.Options) error {
	if len(listing) == 0 {
		return nil
	}
	server, err := executor.Open(ctx, options)
	if err != nil {
		return err
	}
	defer server.Close()
	now := make([]*schemas.Finding, len(listing))
	for i, f := range listing {
		if now[i], err = server.Retry(f.Saved.Finding, f.Saved.Input); err != nil {
			return fmt.Errorf("rechecking %s: %w", f.ID, err)
		}
	}
	for i, f := range listing {
		again := now[i]
		// A fix may stop the smallest input and no more.
		if again == nil {
			if again, err = server.Retry(f.Saved.Finding, f.Saved.Original); err != nil {
				return fmt.Errorf("rechecking %s: %w", f.ID, err)
			}
			// The longer input may go on to another finding, which has a verdict of its own.
			if again != nil && slices.ContainsFunc(now, func(other *schemas.Finding) bool { return other != nil && bug.Same(other, again) }) {
				again = nil
			}
		}
		listing[i].Recheck = verdict(f.Saved.Finding, again)
	}
	return nil
}

func verdict(finding, again *schemas.Finding) *folder.Recheck {
	switch {
	case again == nil && finding.Reproduced == 0:
		return &folder.Recheck{Verdict: folder.Unproven}
	case again == nil:
		return &folder.Recheck{Verdict: folder.Fixed}
	case bug.Resembles(finding, again):
		return &folder.Recheck{Verdict: folder.StillThere, Title: again.Title}
	}
	return &folder.Recheck{Verdict: folder.Different, Title: again.Title}
}
