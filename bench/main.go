// Bench measures statewalk through its whole pipeline, on the demo server and
// on the run folders of examples. Run it from the checkout:
//
//	go run ./bench [-time 60s] [RUN_FOLDER...]
//	go run ./bench -bug [-time 60s]
//	go run ./bench -puzzles [-time 60s]
//	go run ./bench -archiving [-time 20s] [RUN_FOLDER...]
//	go run ./bench -replay [-time 30s]
//	go run ./bench -workers [-time 10s] [RUN_FOLDER...]
//	go run ./bench -scaling [-time 20s] [RUN_FOLDER...]
//	go run ./bench -states [-time 5s] [-v] [-keep DIR] [SERVER...]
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

	"statewalk/executor"
	"statewalk/test/clickhousetest"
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
		{"puzzles", "measure the time to a magic value and through a maze, with and without the technique for each", bench.puzzles, time.Minute, true},
		{"archiving", "measure what archiving costs, in runs of that length with and without it", bench.archiving, time.Minute, false},
		{"replay", "measure replay on a log of that length and on ten times as much, and then the documented queries", bench.replay, time.Minute, true},
		{"workers", "compare two workers with one, in pairs of runs of that length", bench.workers, 10 * time.Second, false},
		{"scaling", "record an executor for that long, and measure what each service sustains under its events", bench.scaling, 20 * time.Second, false},
	}
}

func main() {
	executor.Main()
	duration := flag.Duration("time", 0, "how long to fuzz each server; with -bug and -puzzles, the limit for each seed (default 1m; 10s with -workers, 20s with -scaling, 5s with -states, where 0 leaves out the campaigns)")
	states := addScoringFlags()
	given := map[string]*bool{}
	for _, m := range modes() {
		given[m.flag] = flag.Bool(m.flag, false, m.help)
	}
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench [-time 60s] [-bug | -puzzles | -replay | [-archiving | -workers | -scaling] RUN_FOLDER...]\n"+
			"       go run ./bench -states [-time 5s] [-v] [-keep DIR] [SERVER...]\n"+
			"A RUN_FOLDER is what an example's build.sh lays out: seeds, one *.dict and command.")
		flag.PrintDefaults()
	}
	flag.Parse()
	chosen := slices.DeleteFunc(modes(), func(m mode) bool { return !*given[m.flag] })
	m := mode{measure: bench.throughput, duration: time.Minute}
	if len(chosen) > 0 {
		m = chosen[0]
	}
	flag.Visit(func(f *flag.Flag) {
		if f.Name == "time" {
			m.duration, states.duration = *duration, *duration
		}
	})
	wrong := m.duration <= 0 || len(chosen) > 1 || m.demoOnly && flag.NArg() > 0 || states.verbose || states.keep != ""
	work := func(ctx context.Context) error { return run(ctx, m.duration, m.measure, flag.Args()) }
	if states.chosen {
		wrong = states.duration < 0 || len(chosen) > 0
		work = func(ctx context.Context) error { return states.run(ctx, os.Stdout, flag.Args()) }
	}
	if wrong {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := work(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, duration time.Duration, measure func(bench, context.Context, io.Writer) error, folders []string) (err error) {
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
