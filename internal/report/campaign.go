package report

import (
	"context"
	"path/filepath"
	"slices"

	"statewalk/internal/explain"
	"statewalk/internal/history"
	"statewalk/internal/tally"
)

// A Source is a campaign, and how to show it.
type Source struct {
	// Dir is its folder, if it has one.
	Dir string
	// Read opens the campaign for as long as work takes. It may call work again, if a session ends meanwhile.
	Read  func(ctx context.Context, work func(*history.History) error) error
	Sweep SweepChoice
}

// describeCampaign takes the present from now, which may be ahead of the past. It says nothing of the sweep.
func describeCampaign(now *tally.Tally, p *past, running bool) *campaignDoc {
	m := explain.Of(now)
	doc := &campaignDoc{
		Inference: now.Current.ID, Epsilon: now.Current.Epsilon, Running: running,
		Timeline: p.timeline(), Reading: p.Position() < now.Position(), Findings: listFindings(now, p.found),
	}
	if session := now.Brief.Campaign; session != nil {
		doc.Name, doc.Method, doc.Latest = showName(session.Name), showName(m.Method), now.Latest.UTC().Format("2006-01-02 15:04:05 UTC")
		if len(session.Command) > 0 {
			doc.Server = showName(filepath.Base(session.Command[0]))
		}
	}
	for _, metric := range now.Status(running, nil).Metrics() {
		// The log does not say who is at work.
		if !slices.Contains([]string{"executors", "analyzers", "schedulers", "archivers"}, metric.Key) {
			doc.Figures = append(doc.Figures, figure{metric.Key, showName(metric.Text), metric.Description})
		}
	}
	maker := newMapmaker(m)
	maker.add(m, true)
	doc.Atlas = maker.finish(now.Scheduler.Model().Corpus(), p.replies)
	return doc
}

// isRunning does not trust a folder's log, whose campaign may have been killed.
func isRunning(h *history.History, now *tally.Tally) bool {
	if h.Dir != "" {
		return h.Attached
	}
	return now.Brief.Running()
}
