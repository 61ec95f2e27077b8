package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"statewalk/executor"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// DefaultLease outlasts the election of a JetStream leader.
const DefaultLease = 10 * time.Second

// Submit opens a session of the named campaign on a cluster, which it creates
// with that many replicas if it is new. It runs the server only to calibrate it.
func Submit(ctx context.Context, cluster *bus.Cluster, replicas int, o Options) error {
	given, dictionary, adopted, err := o.load(folder.ReplaysNamed(o.Name))
	if err != nil {
		return err
	}
	brief := new(fold.Compacted)
	log, err := cluster.Open(ctx, o.Name)
	if err == nil {
		brief, err = fold.LoadCompacted(ctx, log)
	}
	if err != nil && !errors.Is(err, bus.ErrNoCampaign) {
		return err
	}
	if log != nil && replicas != 0 && replicas != log.Replicas() {
		return fmt.Errorf("the campaign's streams are there, with %s; leave out --replicas, or change them with NATS's own tools", text.Count(log.Replicas(), "replica"))
	}
	past := newPast(brief)
	fresh := past.unseen(given)
	if len(past.seeds) == 0 {
		return errNoSeeds
	}
	o.Settings.Duration = o.Duration
	o.Settings.Lease = cmp.Or(o.Settings.Lease, past.last.Settings.Lease, DefaultLease)
	o.Settings.DiskBudget = cmp.Or(o.Settings.DiskBudget, past.last.Settings.DiskBudget, int64(disk.DefaultBudget))
	o.Server.Hidden, o.Server.Notify = append(o.Server.Hidden, folder.Near(o.Server.Dir)...), o.Notify
	server, err := executor.Open(ctx, o.Server)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := server.Calibrate(past.seeds); err != nil {
		return err
	}
	opening, err := past.open(o, server, fresh, dictionary, adopted)
	if err != nil {
		return err
	}
	if log == nil {
		log, err = cluster.Create(ctx, o.Name, replicas)
		if err != nil {
			return err
		}
	}
	if brief.Running() {
		opening = append([]schemas.Event{&schemas.Stopped{Reason: "it was submitted again", Session: brief.Session}}, opening...)
	}
	log.SetLease(o.Settings.Lease)
	return publishOpening(context.WithoutCancel(ctx), log, opening, past.lastSession)
}

func publishOpening(ctx context.Context, log *bus.Log, events []schemas.Event, lastSession schemas.Position) (err error) {
	for _, event := range events {
		if event.Kind() == schemas.KindCampaign {
			_, err = log.PublishAfter(ctx, event, lastSession)
			if err == nil {
				err = log.PrepareQueues(ctx)
			}
		} else {
			_, err = log.Publish(ctx, event)
		}
		if errors.Is(err, bus.ErrConflict) {
			return errors.New("someone else has submitted the campaign meanwhile; look at its status, and submit again if you still want to")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Stop ends the session on a cluster, if there is one, and waits for the results
// that are under way, as long as an analyzer is there to make progress on them.
func Stop(ctx context.Context, log *bus.Log, notify func(string)) error {
	brief, err := fold.LoadCompacted(ctx, log)
	if err != nil {
		return err
	}
	if !brief.Running() {
		notify("the campaign was not running")
		return nil
	}
	if _, err := log.Publish(ctx, &schemas.Stopped{Reason: "it was stopped", Session: brief.Session}); err != nil {
		return err
	}
	least, moved := math.MaxInt, time.Now()
	for {
		present, err := log.RollCall(ctx)
		if err != nil {
			return err
		}
		state, err := log.QueueState(ctx, schemas.KindExecution)
		if err != nil || state.Backlog+present[bus.RoleExecutor] == 0 {
			return err
		}
		if state.Backlog < least {
			least, moved = state.Backlog, time.Now()
		}
		if present[bus.RoleAnalyzer]+present[bus.RoleExecutor] == 0 || time.Since(moved) > 2*brief.Campaign.Settings.Lease {
			notify(fmt.Sprintf("%s will get states once an analyzer takes them", text.Count(state.Backlog, "execution")))
			return nil
		}
	}
}
