// Bench measures statewalk through its whole pipeline, on the demo server and
// on the run folders of examples. Run it from the checkout:
//
//	go run ./bench [-time 60s] [RUN_FOLDER...]
//	go run ./bench -bug [-time 60s]
//	go run ./bench -archiving [-time 20s] [RUN_FOLDER...]
//	go run ./bench -replay [-time 30s]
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
	"syscall"
	"time"

	"statewalk/internal/clickhousetest"
)

func main() {
	duration := flag.Duration("time", time.Minute, "how long to fuzz each server; with -bug, the limit for each seed")
	bug := flag.Bool("bug", false, "measure the time to the demo's bug, for seeds 1 to 10")
	archiving := flag.Bool("archiving", false, "measure what archiving costs, in runs of that length with and without it")
	replay := flag.Bool("replay", false, "measure replay on a log of that length and on ten times as much, and then the documented queries")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench [-time 60s] [-bug | -replay | [-archiving] RUN_FOLDER...]\n"+
			"A RUN_FOLDER is what an example's build.sh lays out: seeds, one *.dict and command.")
		flag.PrintDefaults()
	}
	flag.Parse()
	measure := bench.throughput
	switch alone := flag.NArg() == 0 && !*archiving; {
	case *duration <= 0 || *bug && *replay || (*bug || *replay) && !alone:
		flag.Usage()
		os.Exit(2)
	case *bug:
		measure = bench.timeToBug
	case *replay:
		measure = bench.replay
	case *archiving:
		measure = bench.archiving
	}
	if err := run(*duration, measure, flag.Args()); err != nil {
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
