package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"statewalk/internal/log/bus"
	"statewalk/test/natstest"
)

// A rig is fresh NATS servers for one campaign.
type rig struct {
	bench
	target target
	dir    string
	// campaign differs between servers, which share an archive.
	campaign string
	servers  natstest.Cluster
	cluster  *bus.Cluster
	// log is nil until the campaign is there.
	log *bus.Log
}

// newRig's result must be closed.
func (b bench) newRig(ctx context.Context, t target, servers int) (r *rig, err error) {
	r = &rig{bench: b, target: t, campaign: fmt.Sprint("bench-", time.Now().UnixMilli())}
	r.dir, err = os.MkdirTemp(b.scratch, "rig")
	if err != nil {
		return nil, err
	}
	r.servers, err = natstest.Start(ctx, r.dir, servers, "")
	if err != nil {
		return nil, err
	}
	r.cluster, err = r.connect(bus.Client{Name: "bench", Notify: r.note})
	if err != nil {
		r.servers.Kill()
		return nil, err
	}
	return r, nil
}

func (r *rig) connect(client bus.Client) (*bus.Cluster, error) {
	return bus.Connect(bus.Address{URLs: r.servers.URL()}, client)
}

func (r *rig) close() {
	r.cluster.Close()
	r.servers.Kill()
	_ = os.RemoveAll(r.dir) // It goes with the scratch folder otherwise.
}

func (r *rig) note(message string) { fmt.Fprintf(os.Stderr, "%s: %s\n", r.target.name, message) }

func (r *rig) args(command string, more ...string) []string {
	return slices.Concat([]string{command, "--nats", r.servers.URL(), "--campaign", r.campaign}, more)
}

// A usage is the seconds that a measurement took: on the clock, and of CPU in each kind of process.
type usage struct {
	wall, stage, nats, clickhouse float64
	// load is this process, which makes the load.
	load float64
	// peak is the stage's resident bytes, since it started.
	peak float64
}

// meter returns a function that gives the usage since the call. A process ID may be 0 for none.
func (r *rig) meter(stage, clickhouse int) func() usage {
	look := func() (u usage) {
		for _, server := range r.servers {
			u.nats += ownSeconds(server.PID())
		}
		u.stage, u.clickhouse, u.load = ownSeconds(stage), ownSeconds(clickhouse), ownSeconds(os.Getpid())
		return u
	}
	start, before := time.Now(), look()
	return func() usage {
		now := look()
		return usage{
			wall: time.Since(start).Seconds(), stage: now.stage - before.stage, nats: now.nats - before.nats,
			clickhouse: now.clickhouse - before.clickhouse, load: now.load - before.load, peak: peakResident(stage),
		}
	}
}

// A throughput is how many events were dealt with, and what that took.
type throughput struct {
	events float64
	usage
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
