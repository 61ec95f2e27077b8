package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"statewalk/executor"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

// ownProcessors is GOMAXPROCS as the process started with it.
var ownProcessors = runtime.GOMAXPROCS(0)

// An Opener starts the operator's own server for a session. The end of ctx must interrupt it.
type Opener func(ctx context.Context, campaign *schemas.Campaign, ready *schemas.Ready) (*executor.Server, error)

// Executors are those of one process. Each has a server of its own, and takes jobs in one session after another.
type Executors struct {
	*Env

	executions, messages prometheus.Counter
	events, jobs         *prometheus.CounterVec
	working              prometheus.Gauge
}

// NewExecutors prepares for that many workers, and starts none.
func NewExecutors(env *Env, workers int) *Executors {
	// A worker waits for its agent in a system call, and must then queue for one of Go's
	// processors while its core idles. With one more for each, the kernel decides who runs.
	runtime.GOMAXPROCS(ownProcessors + workers)
	env.watchQueue(schemas.KindJob)
	return &Executors{
		Env:        env,
		executions: env.counter("executions_total", "Inputs that this process has run."),
		messages:   env.counter("messages_total", "Messages that it has delivered."),
		events:     env.counters("events_published_total", "Its events that the log has acknowledged.", "kind"),
		jobs:       env.counters("jobs_total", "Jobs that it has closed.", "fate"),
		working:    env.gauge("workers", "Its workers that take part in a session."),
	}
}

// An Executor is one worker.
type Executor struct {
	*Executors
	name string
	open Opener
}

// Add takes a name that no other stage of the campaign has.
func (all *Executors) Add(name string, open Opener) *Executor { return &Executor{all, name, open} }

// Run returns ctx's error, or why it cannot go on.
func (x *Executor) Run(ctx, lasting context.Context) error {
	compacted, err := fold.LoadCompacted(ctx, x.Log)
	for err == nil {
		if compacted.Running() {
			err = x.serve(ctx, lasting, compacted)
		} else {
			x.Logger.Info("waiting for a session")
			err = x.followUntil(ctx, compacted.Position+1, fold.CompactedKinds(), func(record schemas.Record) bool {
				compacted.Apply(record)
				return compacted.Running()
			})
		}
		if err == nil {
			err = compacted.CatchUp(ctx, x.Log)
		}
	}
	return err
}

// serve returns nil when the session is over.
func (x *Executor) serve(ctx, lasting context.Context, compacted *fold.Compacted) error {
	during, end := context.WithCancel(ctx)
	defer end()
	campaign, session := compacted.Campaign, compacted.Session
	x.Log.SetLease(campaign.Settings.Lease)
	server, err := x.open(during, campaign, compacted.Ready)
	if err != nil {
		return err
	}
	defer server.Close()
	if server.Build() != campaign.Build {
		return fmt.Errorf("refusing to join: this server's build is %s, and the campaign's is %.64s; "+
			"give every executor a copy of the same programs and libraries, or submit the campaign again with this build", server.Build(), campaign.Build)
	}
	runner := executor.New(server, func(event schemas.Event) error { return x.publish(lasting, event) })
	for _, record := range compacted.Records {
		runner.Apply(record)
	}
	var following sync.WaitGroup
	var lost error
	following.Go(func() {
		defer end()
		lost = x.followUntil(during, compacted.Position+1, append(executor.Kinds(), schemas.KindStopped), func(record schemas.Record) bool {
			if schemas.Outdated(record.Event, session) {
				return false
			}
			if kind := record.Event.Kind(); kind == schemas.KindCampaign || kind == schemas.KindStopped {
				return true
			}
			runner.Apply(record)
			return false
		})
	})
	err = x.work(during, lasting, runner, session)
	end()
	following.Wait()
	if errors.Is(err, context.Canceled) {
		return lost
	}
	return err
}

// work runs jobs from the queue. No job is run twice: one that is delivered again is reported as lost, and the
// scheduler repeats it under a new ID and counts the tries.
func (x *Executor) work(ctx, lasting context.Context, runner *executor.Executor, session schemas.Position) error {
	jobs, err := x.Log.Queue(ctx, schemas.KindJob, 1)
	if err != nil {
		return err
	}
	defer jobs.Close()
	leave, err := x.Log.Enrol(bus.RoleExecutor, x.name)
	if err != nil {
		return err
	}
	defer leave()
	x.Logger.Info("joined the session", "session", session)
	x.working.Inc()
	defer x.working.Dec()
	for {
		delivery, err := jobs.Next(ctx, lasting)
		if err != nil {
			return err
		}
		record, err := delivery.Record()
		if err != nil {
			return err
		}
		job, _ := record.Event.(*schemas.Job)
		switch {
		case job == nil:
			// Leases share the subject.
		case job.Session != session:
			err = runner.Decline(job, schemas.FateReturned)
		case delivery.Again:
			x.Logger.Warn("the job's executor has died or fallen silent", "job", job.ID, "tries", job.Tries+1)
			err = runner.Decline(job, schemas.FateLost)
		default:
			x.Logger.Debug("running a job", "job", job.ID, "task", job.Task)
			err = runner.Run(job)
		}
		if err == nil || errors.Is(err, context.Canceled) && lasting.Err() == nil {
			delivery.Ack()
		}
		if err != nil {
			return err
		}
	}
}

func (x *Executor) publish(ctx context.Context, event schemas.Event) error {
	position, err := x.Log.Publish(ctx, event)
	if err != nil {
		return err
	}
	x.events.WithLabelValues(string(event.Kind())).Inc()
	switch e := event.(type) {
	case *schemas.Execution:
		x.Logger.Debug("published an execution", "position", position, "execution", e.Run.ID.String(), "reason", e.Run.Reason)
	case *schemas.Finding:
		x.Logger.Info("published a finding", "position", position, "signature", e.Signature, "title", e.Title)
	case *schemas.JobDone:
		x.executions.Add(float64(e.Executions))
		x.messages.Add(float64(e.Messages))
		x.jobs.WithLabelValues(cmp.Or(string(e.Fate), "done")).Inc()
	}
	return nil
}
