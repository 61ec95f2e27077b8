package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"statewalk/bench/internal/rig"
	"statewalk/executor"
	"statewalk/internal/log/bus"
	"statewalk/internal/wait"
	"statewalk/schemas"
)

const (
	fleetSize = 1000
	// maxJoining is how many executors set themselves up at once.
	maxJoining = 16
	// instantExecutors is how many take jobs that take no time. They are few, because NATS
	// looks at every executor that waits whenever it hands out a job.
	instantExecutors = 16
	// maxPending is how many sequences can wait to be published. It is far more than a scheduler lets happen.
	maxPending = 1 << 20
)

// A behaviour says how simulated executors answer a job.
type behaviour struct {
	name string
	// instant has a few executors answer each job at once, and the others take none.
	instant bool
	// published is how many executions a mutating job has for the log.
	published func(*schemas.Job) int
	// pool is what their sequences are copies of.
	pool []*schemas.StateSequence
}

// A fleet stands in for executors and their analyzers. To NATS and the scheduler, each
// executor is as a real one, but for the executions, of which only the sequences are published.
type fleet struct {
	*testbed
	*replayer
	size      int
	group     *errgroup.Group
	behaviour atomic.Pointer[behaviour]
	pending   chan pendingSequence

	mu     sync.Mutex
	totals fleetTotals
	// waiting counts the executors that have no job. totals.waited includes their time up to changed.
	waiting int
	changed time.Time
}

// A pendingSequence is one that the simulated analyzers have yet to publish for a job.
type pendingSequence struct {
	job schemas.JobID
	*behaviour
}

// fleetTotals only rise. waited is in seconds, thinning is summed over the jobs, and
// warnings are of broken connections and of jobs whose lease ran out.
type fleetTotals struct{ jobs, sequences, thinning, waited, warnings float64 }

func (t fleetTotals) since(before fleetTotals) fleetTotals {
	return fleetTotals{t.jobs - before.jobs, t.sequences - before.sequences, t.thinning - before.thinning, t.waited - before.waited, t.warnings - before.warnings}
}

// update applies a change under the lock, and returns the totals as of now.
func (f *fleet) update(change func()) fleetTotals {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	f.totals.waited += float64(f.waiting) * now.Sub(f.changed).Seconds()
	f.changed = now
	change()
	return f.totals
}

func (f *fleet) look() fleetTotals { return f.update(func() {}) }

func (f *fleet) warn() { f.update(func() { f.totals.warnings++ }) }

// start returns once all have joined. They work in the group, until ctx ends.
func (f *fleet) start(ctx context.Context) {
	f.pending = make(chan pendingSequence, maxPending)
	log := f.open(ctx, "analyzers")
	for range publishers {
		f.spawn(func() { f.answer(ctx, log) })
	}
	end := rig.Must(f.log.End(ctx))
	joining := make(chan struct{}, maxJoining)
	for i := 0; i < f.size && ctx.Err() == nil; i++ {
		joining <- struct{}{}
		f.spawn(func() {
			joined := sync.OnceFunc(func() { <-joining })
			defer joined()
			f.execute(ctx, i, end, joined)
		})
	}
	for range maxJoining {
		joining <- struct{}{}
	}
	rig.Check(context.Cause(ctx))
}

// spawn runs work in the group, which ends at the first failure.
func (f *fleet) spawn(work func()) { f.group.Go(func() error { return rig.Try(work) }) }

// open connects as a service does, until ctx ends.
func (f *fleet) open(ctx context.Context, name string) *bus.Log {
	cluster := f.connect(bus.Client{Name: name, Lasting: true, Notify: func(message string) {
		if strings.HasPrefix(message, "warning: ") {
			f.warn()
		}
	}})
	f.group.Go(func() error {
		<-ctx.Done()
		return cluster.Close()
	})
	log := rig.Must(cluster.Open(ctx, f.campaign))
	log.SetLease(f.opening.Settings.Lease)
	return log
}

// answer publishes the pending sequences, as analyzers would.
func (f *fleet) answer(ctx context.Context, log *bus.Log) {
	for {
		select {
		case <-ctx.Done():
			return
		case d := <-f.pending:
			rig.Must(log.Publish(ctx, f.sequence(d.job, d.pool)))
			f.update(func() { f.totals.sequences++ })
		}
	}
}

// execute has a connection of its own, on which it also follows the log after a position, as a real executor does.
func (f *fleet) execute(ctx context.Context, number int, after schemas.Position, joined func()) {
	name := fmt.Sprint("simulated-", number)
	log := f.open(ctx, name)
	f.group.Go(func() error {
		return log.Follow(ctx, after+1, append(executor.Kinds(), schemas.KindStopped), func(schemas.Record) error { return nil })
	})
	jobs := rig.Must(log.Queue(ctx, schemas.KindJob, 1))
	defer jobs.Close()
	leave := rig.Must(log.Enrol(bus.RoleExecutor, name))
	defer leave()
	joined()
	for ctx.Err() == nil {
		if f.behaviour.Load().instant && number >= instantExecutors {
			rig.Check(wait.Sleep(ctx, time.Second))
		} else {
			f.takeJob(ctx, log, jobs)
		}
	}
}

func (f *fleet) takeJob(ctx context.Context, log *bus.Log, jobs *bus.Queue) {
	f.update(func() { f.waiting++ })
	delivery := rig.Must(jobs.Next(ctx, ctx))
	f.update(func() { f.waiting-- })
	record := rig.Must(delivery.Record())
	defer delivery.Ack()
	switch job, _ := record.Event.(*schemas.Job); {
	case job == nil:
		// Leases share the subject.
	case delivery.Again:
		f.warn()
		rig.Must(log.Publish(ctx, &schemas.JobDone{Job: job.ID, Inference: job.Inference, Task: job.Task, Fate: schemas.FateLost}))
	default:
		f.carryOut(ctx, log, job)
	}
}

func (f *fleet) carryOut(ctx context.Context, log *bus.Log, job *schemas.Job) {
	const instalments = 4
	how, published := f.behaviour.Load(), 0
	if job.Task.Mutates() && !how.instant {
		published = how.published(job)
		// The analyzers get a job's executions while it runs.
		for i := range instalments {
			for range (published + i) / instalments {
				select {
				case <-ctx.Done():
				case f.pending <- pendingSequence{job.ID, how}:
				}
			}
			rig.Check(wait.Sleep(ctx, job.Time/instalments))
		}
	}
	rig.Must(log.Publish(ctx, f.done(job, published)))
	f.update(func() {
		f.totals.jobs++
		f.totals.thinning += float64(job.Thinning) / 100
	})
}
