// Partition fuzzes the demo server on three hosts while it cuts the network
// between them, and then checks that nothing was lost or done twice. The hosts
// are network namespaces within a user namespace of its own, so it needs no
// root and leaves the machine's network alone. Run it from the checkout:
//
//	go run ./bench/partition [-time 5m] [-seed N] [-keep]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"statewalk/examples/demo"
	"statewalk/test/clickhousetest"
	"statewalk/test/natstest"
)

// What the scratch folder holds before the run.
const (
	statewalkProgram = "statewalk"
	natsProgram      = "nats-server"
	demoFolder       = "demo"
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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch os.Args[0] {
	case isolatedName:
		err = runIsolated(ctx, o)
	case clickHouseName:
		err = serveClickHouse(ctx)
	default:
		err = launch(ctx, o)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "partition:", err)
		os.Exit(1)
	}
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
	fmt.Fprintln(os.Stderr, "building statewalk, nats-server and the demo")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", filepath.Join(scratch, statewalkProgram), "statewalk/cmd/statewalk").CombinedOutput(); err != nil {
		return fmt.Errorf("building statewalk (run this from the checkout): %w\n%s", err, out)
	}
	nats, err := natstest.Program()
	if err != nil {
		return err
	}
	return errors.Join(os.Symlink(nats, filepath.Join(scratch, natsProgram)), demo.Build(ctx, filepath.Join(scratch, demoFolder), os.Stderr))
}
