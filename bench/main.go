// Bench measures statewalk through its whole pipeline, on the demo server and
// on the run folders of examples. Run it from the checkout:
//
//	go run ./bench [-time 60s] [RUN_FOLDER...]
//	go run ./bench -bug [-time 60s]
//	go run ./bench -archiving [-time 20s] [RUN_FOLDER...]
//	go run ./bench -replay [-time 30s]
//	go run ./bench -workers [-time 10s] [RUN_FOLDER...]
//	go run ./bench -scaling [-time 20s] [RUN_FOLDER...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"statewalk/internal/clickhousetest"
)

// A mode is one benchmark.
type mode struct {
	flag, help string
	measure    func(bench, context.Context, io.Writer) error
	// duration is the default of -time.
	duration time.Duration
	demoOnly bool
}

func modes() []mode {
	return []mode{
		{"bug", "measure the time to the demo's bug, for seeds 1 to 10", bench.timeToBug, time.Minute, true},
		{"archiving", "measure what archiving costs, in runs of that length with and without it", bench.archiving, time.Minute, false},
		{"replay", "measure replay on a log of that length and on ten times as much, and then the documented queries", bench.replay, time.Minute, true},
		{"workers", "compare two workers with one, in pairs of runs of that length", bench.workers, 10 * time.Second, false},
		{"scaling", "record an executor for that long, and measure what each service sustains under its events", bench.scaling, 20 * time.Second, false},
	}
}

func main() {
	duration := flag.Duration("time", 0, "how long to fuzz each server; with -bug, the limit for each seed (default 1m; 10s with -workers, 20s with -scaling)")
	given := map[string]*bool{}
	for _, m := range modes() {
		given[m.flag] = flag.Bool(m.flag, false, m.help)
	}
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench [-time 60s] [-bug | -replay | [-archiving | -workers | -scaling] RUN_FOLDER...]\n"+
			"A RUN_FOLDER is what an example's build.sh lays out: seeds, one *.dict and command.")
		flag.PrintDefaults()
	}
	flag.Parse()
	chosen := slices.DeleteFunc(modes(), func(m mode) bool { return !*given[m.flag] })
	if len(chosen) == 0 {
		chosen = []mode{{measure: bench.throughput, duration: time.Minute}}
	}
	m := chosen[0]
	flag.Visit(func(f *flag.Flag) {
		if f.Name == "time" {
			m.duration = *duration
		}
	})
	if m.duration <= 0 || len(chosen) > 1 || m.demoOnly && flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(m.duration, m.measure, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(duration time.Duration, measure func(bench, context.Context, io.Writer) error, folders []string) (err error) {
	if err := errors.Join(clickhousetest.Find(), os.Unsetenv("STATEWALK_CLICKHOUSE")); err != nil {
		return err
	}
	var targets []target
	for _, folder := range folders {
		t, err := exampleTarget(folder)
		if err != nil {
			return fmt.Errorf("%s is no run folder (an example's build.sh makes one): %w", folder, err)
		}
		targets = append(targets, t)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scratch, err := os.MkdirTemp("", "statewalk-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	b := bench{scratch: scratch, binary: filepath.Join(scratch, "statewalk"), duration: duration, examples: targets}
	fmt.Fprintln(os.Stderr, "building statewalk")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", b.binary, "statewalk/cmd/statewalk").CombinedOutput(); err != nil {
		return fmt.Errorf("building statewalk (run this from the checkout): %w\n%s", err, out)
	}
	return measure(b, ctx, os.Stdout)
}
