package stage

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

const (
	// checkpointInterval bounds how much of the log a restart has to read.
	checkpointInterval = 10 * time.Second
	// checkpointShare of the time may go into checkpoints. A large corpus gets them less often.
	checkpointShare = 0.02
)

// A checkpointer keeps the log's checkpoint fresh.
type checkpointer struct {
	*Env
	// stale says that the fold is worth saving. records counts those applied since the last checkpoint.
	stale   bool
	records int
	// due is when the next checkpoint is, in Unix nanoseconds.
	due    atomic.Int64
	saving sync.WaitGroup
	saved  prometheus.Counter
}

// note follows each record. Leases count only in bulk, or an idle campaign would get a checkpoint for every renewal.
func (c *checkpointer) note(record schemas.Record) {
	const worthSaving = 256
	c.records++
	c.stale = c.stale || record.Event.Kind() != schemas.KindLease || c.records >= worthSaving
}

// saveIfDue stores the checkpoint in the background. One that fails costs only time at a restart.
func (c *checkpointer) saveIfDue(ctx context.Context, folded *fold.Campaign) error {
	start := time.Now()
	if !c.stale || start.UnixNano() < c.due.Load() {
		return nil
	}
	snapshot, err := folded.Snapshot()
	if err != nil {
		return err
	}
	c.stale, c.records = false, 0
	c.due.Store(math.MaxInt64)
	interval := max(min(checkpointInterval, c.Log.Lease()), time.Duration(float64(time.Since(start))/checkpointShare))
	c.saving.Go(func() {
		if err := c.store(ctx, snapshot); err != nil {
			c.Logger.Warn("the checkpoint was not saved", "error", err)
		}
		c.due.Store(time.Now().Add(interval).UnixNano())
	})
	return nil
}

func (c *checkpointer) save(ctx context.Context, folded *fold.Campaign) error {
	c.saving.Wait()
	snapshot, err := folded.Snapshot()
	if err != nil {
		return err
	}
	return unlessLost(c.store(ctx, snapshot))
}

func (c *checkpointer) store(ctx context.Context, snapshot *fold.Snapshot) error {
	err := snapshot.Save(ctx, c.Log)
	if err == nil {
		c.saved.Inc()
	}
	return err
}
