package fold

import (
	"cmp"
	"context"
	"time"

	"statewalk/internal/log/bus"
	"statewalk/internal/log/status"
	"statewalk/schemas"
)

// stability also counts the unstable edges that the corpus lacks: it keeps
// only hits that repeat, and would otherwise look more stable than the server is.
func (t *Campaign) stability() float64 {
	coverage := t.Scheduler.Model().Coverage()
	edges := coverage.Edges()
	for edge := range t.Current.Unstable {
		if !coverage.HasEdge(edge) {
			edges++
		}
	}
	return 1 - ratio(float64(len(t.Current.Unstable)), float64(edges))
}

// stalled gives a young campaign as long as its discoveries took, since they come ever further apart.
func (t *Campaign) stalled() bool {
	return t.Clock.Elapsed-t.Discovered > min(max(t.Discovered, time.Minute), 10*time.Minute)
}

// Remapping reports whether the corpus is being run for the states of an inference that has learned more.
func (t *Campaign) Remapping() bool {
	model := t.Scheduler.Model()
	return model.Inference() > t.Current.Base && model.Remapping()
}

// session has empty events in place of those that the log lacks.
func (t *Campaign) session() (*schemas.Campaign, *schemas.Ready) {
	ready := t.Compacted.Ready
	for i := len(t.Compacted.Records) - 1; ready == nil && i >= 0; i-- {
		ready, _ = t.Compacted.Records[i].Event.(*schemas.Ready)
	}
	return cmp.Or(t.Compacted.Campaign, new(schemas.Campaign)), cmp.Or(ready, new(schemas.Ready))
}

func (t *Campaign) countBugs() (open map[schemas.Outcome]int, fixed int) {
	open = map[schemas.Outcome]int{}
	for _, each := range t.Compacted.Bugs.All() {
		if each.Open() {
			open[each.First.Outcome]++
		} else {
			fixed++
		}
	}
	return open, fixed
}

// Status sums up the records applied so far. The log does not say who is present.
func (t *Campaign) Status(running bool, present map[bus.Role]int) status.Status {
	model, seconds := t.Scheduler.Model(), t.Clock.Elapsed.Seconds()
	campaign, ready := t.session()
	killed, reason := !running && t.Compacted.Running(), cmp.Or(t.Compacted.Stopped, new(schemas.Stopped)).Reason
	if killed {
		reason = "it was killed, or its machine or disk failed"
	}
	open, fixed := t.countBugs()
	return status.Status{
		Campaign:            campaign.Name,
		Running:             running,
		Killed:              killed,
		StopReason:          reason,
		ElapsedSeconds:      seconds,
		Sessions:            t.Sessions,
		Executions:          t.Executions,
		ExecutionsPerSecond: ratio(float64(t.Executions), seconds),
		Messages:            t.Messages,
		MessagesPerSecond:   ratio(float64(t.Messages), seconds),
		InPlaceShare:        ratio(float64(t.InPlace), float64(t.Executions)),
		ResumedShare:        ratio(float64(t.Resumed), float64(t.Messages)),
		Edges:               model.Edges(),
		SeedEdges:           model.SeedEdges(),
		Stability:           t.stability(),
		Corpus:              len(model.Corpus()),
		States:              len(model.States()) - 1,
		Transitions:         len(model.Transitions()),
		SinceDiscovery:      (t.Clock.Elapsed - t.Discovered).Seconds(),
		Stalled:             t.stalled(),
		Epsilon:             t.Current.Epsilon,
		Inference:           uint32(t.Current.ID),
		Remapping:           t.Remapping(),
		TracedShare:         ratio(float64(t.Published), float64(t.Executions)),
		TruncatedTraces:     t.Truncated,
		Crashes:             open[schemas.OutcomeCrash],
		Hangs:               open[schemas.OutcomeHang],
		Fixed:               fixed,
		CrashingExecutions:  t.Crashing,
		Timeouts:            t.Timeouts,
		Faults:              t.Faults,
		TimeoutMS:           ready.Timeout.Milliseconds(),
		Address:             ready.Address,
		Reset:               string(ready.Reset),
		ResetReason:         ready.ResetReason,
		Executors:           present[bus.RoleExecutor],
		Analyzers:           present[bus.RoleAnalyzer],
		Schedulers:          present[bus.RoleScheduler],
		Archivers:           present[bus.RoleArchiver],
		Backlog:             model.Backlog(),
		Thinning:            float64(t.Thinning) / 100,
		JobsRetried:         t.Retried,
		JobsSetAside:        t.SetAside,
		DiskBudget:          campaign.Settings.DiskBudget,
		SamplingStopped:     t.SamplingStopped,
		EvictedTo:           t.EvictedTo,
		DamagedEvents:       len(t.Compacted.damaged),
	}
}

// Survey returns the Campaign of a campaign on a cluster, and its status with those who are present.
func Survey(ctx context.Context, log *bus.Log) (*Campaign, status.Status, error) {
	present, err := log.RollCall(ctx)
	if err != nil {
		return nil, status.Status{}, err
	}
	t, err := Load(ctx, log)
	if err != nil {
		return nil, status.Status{}, err
	}
	return t, t.Status(t.Compacted.Running(), present), nil
}

// ratio is 0 where there is nothing to divide by.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
