package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/internal/log/bus"
	"statewalk/test/natstest"
)

// A testbed is fresh NATS servers for one campaign.
type testbed struct {
	bench
	target rig.Target
	dir    string
	// campaign is a name that no other testbed has, since they all share one archive.
	campaign string
	servers  natstest.Cluster
	cluster  *bus.Cluster
	// log is nil until the campaign is there.
	log *bus.Log
}

// newTestbed's result must be closed.
func (b bench) newTestbed(ctx context.Context, t rig.Target, servers int) (tb *testbed, err error) {
	tb = &testbed{bench: b, target: t, campaign: fmt.Sprint("bench-", time.Now().UnixMilli())}
	tb.dir, err = os.MkdirTemp(b.scratch, "testbed")
	if err != nil {
		return nil, err
	}
	tb.servers, err = natstest.Start(ctx, tb.dir, servers, "")
	if err != nil {
		return nil, err
	}
	tb.cluster, err = tb.connect(bus.Client{Name: "bench", Notify: tb.note})
	if err != nil {
		tb.servers.Kill()
		return nil, err
	}
	return tb, nil
}

func (tb *testbed) connect(client bus.Client) (*bus.Cluster, error) {
	return bus.Connect(bus.Address{URLs: tb.servers.URL()}, client)
}

func (tb *testbed) close() {
	tb.cluster.Close()
	tb.servers.Kill()
	_ = os.RemoveAll(tb.dir) // It goes with the scratch folder otherwise.
}

func (tb *testbed) note(message string) { rig.Note("%s: %s", tb.target.Name, message) }

// client prepares a subcommand that works on the campaign.
func (tb *testbed) client(ctx context.Context, name string, args ...string) *exec.Cmd {
	return tb.Command(ctx, tb.target.Dir, append([]string{name, "--nats", tb.servers.URL(), "--campaign", tb.campaign}, args...)...)
}

// A usage is the seconds that a measurement took: on the clock, and of CPU in each kind of process.
type usage struct {
	wall, stage, nats, clickhouse float64
	// load is this process, which makes the load.
	load float64
	// peak is the most resident bytes that the stage has had since it started.
	peak float64
}

// meter returns a function that gives the usage since the call. A process ID may be 0 for none.
func (tb *testbed) meter(stage, clickhouse rig.PID) func() usage {
	look := func() (u usage) {
		for _, server := range tb.servers {
			u.nats += rig.PID(server.PID()).CPUSeconds()
		}
		u.stage, u.clickhouse, u.load = stage.CPUSeconds(), clickhouse.CPUSeconds(), rig.PID(os.Getpid()).CPUSeconds()
		return u
	}
	start, before := time.Now(), look()
	return func() usage {
		now := look()
		return usage{
			wall: time.Since(start).Seconds(), stage: now.stage - before.stage, nats: now.nats - before.nats,
			clickhouse: now.clickhouse - before.clickhouse, load: now.load - before.load, peak: stage.PeakResident(),
		}
	}
}

// A throughput is how many events were dealt with, and what that took.
type throughput struct {
	events float64
	usage
}
