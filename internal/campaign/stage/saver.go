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

// A saver keeps the log's checkpoint fresh.
type saver struct {
	*Env
	// stale says that the fold has news. leases counts those events since the last checkpoint.
	stale  bool
	leases int
	// due is when the next checkpoint is, in Unix nanoseconds.
	due    atomic.Int64
	saving sync.WaitGroup
	saved  prometheus.Counter
}

// note spares an idle campaign a checkpoint for every renewal of its lease.
func (s *saver) note(record schemas.Record) {
	const worthSaving = 256
	s.leases++
	s.stale = s.stale || record.Event.Kind() != schemas.KindLease || s.leases >= worthSaving
}

// saveIfDue stores the checkpoint in the background. One that fails costs only time at a restart.
func (s *saver) saveIfDue(ctx context.Context, t *fold.Campaign) error {
	start := time.Now()
	if !s.stale || start.UnixNano() < s.due.Load() {
		return nil
	}
	snapshot, err := t.Snapshot()
	if err != nil {
		return err
	}
	s.stale, s.leases = false, 0
	s.due.Store(math.MaxInt64)
	interval := max(min(checkpointInterval, s.Log.Lease()), time.Duration(float64(time.Since(start))/checkpointShare))
	s.saving.Go(func() {
		if err := s.store(ctx, snapshot); err != nil {
			s.Logger.Warn("the checkpoint was not saved", "error", err)
		}
		s.due.Store(time.Now().Add(interval).UnixNano())
	})
	return nil
}

func (s *saver) save(ctx context.Context, t *fold.Campaign) error {
	s.wait()
	snapshot, err := t.Snapshot()
	if err != nil {
		return err
	}
	return unlessLost(s.store(ctx, snapshot))
}

func (s *saver) store(ctx context.Context, snapshot *fold.Snapshot) error {
	err := snapshot.Save(ctx, s.Log)
	if err == nil {
		s.saved.Inc()
	}
	return err
}

func (s *saver) wait() { s.saving.Wait() }
