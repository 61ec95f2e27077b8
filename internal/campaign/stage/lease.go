package stage

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

// A lease is a scheduler's right to write to the jobs' subject. Clocks only decide when a standby tries to take it.
// What fences off the old holder is that each write names the position of its own last one.
type lease struct {
	env  *Env
	name string
	// sole says that no other scheduler can exist, as in `statewalk fuzz`.
	sole bool

	// last is this scheduler's latest write while it has the lease, and else 0.
	last schemas.Position
	// heard is when it last saw an event on the subject, and wrote when it wrote one.
	heard, wrote time.Time
	// retryAt is the position that the fold must reach before the next attempt, after another scheduler was first
	// to take the lease.
	retryAt schemas.Position

	held prometheus.Gauge
}

func newLease(env *Env, name string, sole bool) lease {
	return lease{env: env, name: name, sole: sole, held: env.gauge("scheduler_active", "1 while this scheduler has the lease.")}
}

// Active reports whether this scheduler has the lease, as far as it knows.
func (l *lease) Active() bool { return l.last != 0 }

// hear follows each record. A write to the jobs' subject after this scheduler's last is that of a new holder.
func (l *lease) hear(record schemas.Record, folded *fold.Campaign) {
	if folded.LastOnJobs != record.Position {
		return
	}
	l.heard = time.Now()
	if l.Active() && record.Position > l.last {
		l.lose()
	}
}

func (l *lease) lose() {
	l.last = 0
	l.held.Set(0)
	l.env.Logger.Warn("another scheduler has taken the lease")
}

func (l *lease) takeIfFree(ctx context.Context, folded *fold.Campaign) error {
	free := l.sole || folded.Holder == "" || time.Since(l.heard) > l.env.Log.Lease()
	if l.Active() || !free || l.retryAt > folded.LastOnJobs {
		return nil
	}
	position, err := l.env.Log.PublishAfter(ctx, &schemas.Lease{Holder: l.name, Idle: true}, folded.LastOnJobs)
	if errors.Is(err, bus.ErrConflict) {
		l.retryAt = folded.LastOnJobs + 1
		return nil
	}
	if err != nil {
		return err
	}
	l.last, l.wrote = position, time.Now()
	l.held.Set(1)
	l.env.Logger.Info("took the lease", "position", position, "from", folded.Holder)
	return nil
}

// write gives bus.ErrConflict if the lease is lost.
func (l *lease) write(ctx context.Context, event schemas.Event) error {
	position, err := l.env.Log.PublishAfter(ctx, event, l.last)
	if err == nil {
		l.last, l.wrote = position, time.Now()
	} else if errors.Is(err, bus.ErrConflict) {
		l.lose()
	}
	return err
}

// renew writes if no job has done so for a while.
func (l *lease) renew(ctx context.Context, idle bool) error {
	if time.Since(l.wrote) < l.env.Log.Lease()/4 {
		return nil
	}
	return unlessLost(l.write(ctx, &schemas.Lease{Holder: l.name, Idle: idle}))
}

func (l *lease) release(ctx context.Context) error {
	if l.sole {
		return nil
	}
	err := l.write(ctx, &schemas.Lease{Idle: true})
	if err == nil {
		l.last = 0
		l.held.Set(0)
		l.env.Logger.Info("gave up the lease")
	}
	return unlessLost(err)
}

// unlessLost drops the error of a compare-and-set that another writer has won.
func unlessLost(err error) error {
	if errors.Is(err, bus.ErrConflict) {
		return nil
	}
	return err
}
