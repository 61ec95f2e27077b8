// Partition fuzzes the demo server on three hosts while it cuts the network
// between them, and then checks that nothing was lost or done twice. The hosts
// are network namespaces within a user namespace of its own, so it needs no
// root and leaves the machine's network alone. Run it from the checkout, with
// iproute2 installed and after scripts/test has got ClickHouse:
//
//	go run ./bench/partition [-time 5m] [-seed N] [-keep]
//
// Read run.go first. schedule.go has the partitions; progress.go and verify.go have what must hold during and after them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/test/clickhousetest"
	"statewalk/test/natstest"
)

// What the scratch folder holds before the run.
const (
	natsProgram = "nats-server"
	demoFolder  = "demo"
	// statewalk is run in demoFolder.
	statewalk rig.Statewalk = "../statewalk"
)

type options struct {
	duration time.Duration
	seed     uint64
	keep     bool
}

func main() {
	var o options
	flag.DurationVar(&o.duration, "time", 5*time.Minute, "how long a schedule to follow; each kind of partition comes in every 5m, and waiting for recovery adds to it")
	flag.Uint64Var(&o.seed, "seed", 1, "seed for the schedule and the fuzzer")
	flag.BoolVar(&o.keep, "keep", false, "keep the logs of a clean run too")
	flag.Parse()
	if o.duration <= 0 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	rig.Main(func(ctx context.Context) error {
		switch os.Args[0] {
		case isolatedName:
			return runIsolated(ctx, o)
		case clickHouseName:
			return serveClickHouse(ctx)
		}
		return launch(ctx, o)
	})
}

// launch builds the programs, for which Go may need the network, and leaves the rest to a process that has none.
func launch(ctx context.Context, o options) error {
	if _, err := exec.LookPath("ip"); err != nil {
		return fmt.Errorf("%w; install iproute2", err)
	}
	if err := clickhousetest.Find(); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "statewalk-partition")
	if err != nil {
		return err
	}
	if err := build(ctx, scratch); err != nil {
		return errors.Join(err, os.RemoveAll(scratch))
	}
	if err := isolate(ctx, scratch); err != nil {
		return fmt.Errorf("%w; the logs are in %s", err, scratch)
	}
	if o.keep {
		fmt.Fprintln(os.Stderr, "the logs are in", scratch)
		return nil
	}
	return os.RemoveAll(scratch)
}

func build(ctx context.Context, scratch string) error {
	if _, err := rig.Build(ctx, scratch); err != nil {
		return err
	}
	if _, err := rig.BuildDemo(ctx, scratch); err != nil {
		return err
	}
	nats, err := natstest.Program()
	if err != nil {
		return err
	}
	return os.Symlink(nats, filepath.Join(scratch, natsProgram))
}
