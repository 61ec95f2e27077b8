package stage

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"statewalk/analyzer"
	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

// A replica is an analyzer.Replica that the log changes while it is in use.
type replica struct {
	*Env
	mu     sync.Mutex
	states *analyzer.Replica
	// changed is closed and replaced at each record.
	changed chan struct{}
	// applied is the position of the last record.
	applied schemas.Position

	position, size, checksum prometheus.Gauge
}

func newReplica(env *Env) *replica {
	return &replica{
		Env: env, states: analyzer.NewReplica(), changed: make(chan struct{}),
		position: env.gauge("replica_position", "Position of the last change to the states that this analyzer has seen."),
		size:     env.gauge("replica_states", "States in its tree."),
		checksum: env.gauge("replica_checksum", "Equal for analyzers at one position, if they agree on every state."),
	}
}

// load returns the position to follow the log from.
func (r *replica) load(ctx context.Context) (schemas.Position, error) {
	compacted, err := fold.LoadCompacted(ctx, r.Log)
	if err != nil {
		return 0, err
	}
	for _, record := range compacted.Records {
		if err := r.apply(record); err != nil {
			return 0, err
		}
	}
	return compacted.Position + 1, nil
}

func (r *replica) apply(record schemas.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if record.Position <= r.applied {
		return nil
	}
	r.applied = record.Position
	if session, ok := record.Event.(*schemas.Campaign); ok {
		r.Log.SetLease(session.Settings.Lease)
	}
	if err := r.states.Apply(record); err != nil {
		return err
	}
	r.position.Set(float64(r.states.Last()))
	r.size.Set(float64(r.states.States()))
	r.checksum.Set(float64(r.states.Checksum()))
	close(r.changed)
	r.changed = make(chan struct{})
	return nil
}

// reach makes sure that the replica knows of an inference. The event that opened it precedes its executions in the
// log, but the queue may deliver one of those first.
func (r *replica) reach(ctx context.Context, id schemas.InferenceID) error {
	r.mu.Lock()
	known, from := id <= r.states.Standing().Inference || r.states.Calibrated(id), r.applied+1
	r.mu.Unlock()
	if known {
		return nil
	}
	_, err := r.Log.Read(ctx, from, analyzer.Kinds(), r.apply)
	return err
}

// standing returns the replica's standing, and the position of its last ordered event, which a proposal must follow.
func (r *replica) standing() (standing analyzer.Standing, last schemas.Position) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.states.Standing(), r.states.Last()
}

// A need is what stands between an execution and its sequence, as of the ordered event at last.
type need struct {
	last                   schemas.Position
	abandoned, calibration bool
	state                  *schemas.StateAdded
	raise                  *analyzer.Raise
}

func (r *replica) need(id schemas.InferenceID, assignment *analyzer.Assignment) need {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := need{last: r.states.Last(), abandoned: r.states.Abandoned(id), calibration: !r.states.Calibrated(id)}
	if n.abandoned || n.calibration {
		return n
	}
	n.state = r.states.Advance(assignment)
	if n.state == nil {
		n.raise = r.states.Raise(assignment)
	}
	return n
}

// await returns once there is an ordered event after last.
func (r *replica) await(ctx context.Context, last schemas.Position) error {
	for {
		r.mu.Lock()
		moved, changed := r.states.Last() > last, r.changed
		r.mu.Unlock()
		if moved {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}
