// Partition fuzzes the demo server on three hosts while it cuts the network between them, and then checks that nothing
// was lost or done twice. The hosts are network namespaces within a user namespace of its own, so it needs no root and
// leaves the machine's network alone. Run it from the checkout, with iproute2 installed and after scripts/test has got
// ClickHouse:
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
	"runtime"
	"slices"
	"strings"
	"time"

	"statewalk/archiver"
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
	rig.Main(func(ctx context.Context) {
		switch os.Args[0] {
		case isolatedName:
			runIsolated(ctx, o)
		case clickHouseName:
			serveClickHouse(ctx)
		default:
			launch(ctx, o)
		}
	})
}

// launch builds the programs, for which Go may need the network, and leaves the rest to a process that has none.
func launch(ctx context.Context, o options) {
	_, err := exec.LookPath("ip")
	rig.Checkf(err, "install iproute2")
	rig.Check(clickhousetest.Find())
	scratch := rig.Must(os.MkdirTemp("", "statewalk-partition"))
	if err := rig.Try(func() { build(ctx, scratch) }); err != nil {
		rig.Check(errors.Join(err, os.RemoveAll(scratch)))
	}
	if err := isolate(ctx, scratch); err != nil {
		rig.Failf("%w; the logs are in %s", err, scratch)
	}
	if o.keep {
		fmt.Fprintln(os.Stderr, "the logs are in", scratch)
	} else {
		rig.Check(os.RemoveAll(scratch))
	}
}

func build(ctx context.Context, scratch string) {
	rig.Build(ctx, scratch)
	rig.BuildDemo(ctx, scratch)
	rig.Check(os.Symlink(rig.Must(natstest.Program()), filepath.Join(scratch, natsProgram)))
}

// isolatedName is this program's name within its namespaces.
const isolatedName = "statewalk-partition"

// again prepares this program to run under another name.
func again(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", args...)
	cmd.Args[0] = name
	return cmd
}

// isolate runs this program in dir, as the first process of new namespaces.
func isolate(ctx context.Context, dir string) error {
	cmd := again(ctx, isolatedName, os.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	// Every flag of a service has a variable, and the user's are meant for another cluster.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "STATEWALK_") && !strings.HasPrefix(variable, archiver.ServerVariable+"=")
	})
	rig.Isolate(cmd)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("make a user namespace: %w", err)
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("the run has failed (%w)", err)
	}
	return nil
}
