// Soak fuzzes an example for a long time, and looks at all processes below it each second. It fails if a process is
// left at the end, or if memory, descriptors or processes grow by 10% from the middle tenth of the run to the last.
// Run it from the checkout, after scripts/test has got ClickHouse:
//
//	go run ./bench/soak [-time 30m] [-workers 2] [-statewalk PATH] RUN_FOLDER
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/bench/internal/rig"
	"statewalk/test/clickhousetest"
)

func main() {
	duration := flag.Duration("time", 30*time.Minute, "how long to fuzz; at least 1m")
	workers := flag.Int("workers", 2, "how many workers to run")
	program := flag.String("statewalk", "", "the program to run (default: built from the checkout)")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench/soak [FLAG...] RUN_FOLDER\n"+rig.RunFolderHelp)
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 || *duration < time.Minute {
		flag.Usage()
		os.Exit(2)
	}
	rig.Main(func(ctx context.Context) {
		rig.InScratch(func(scratch string) {
			soak(ctx, scratch, rig.Statewalk(*program), flag.Arg(0), "--time", duration.String(), "--workers", fmt.Sprint(*workers))
		})
	})
}

func soak(ctx context.Context, scratch string, statewalk rig.Statewalk, runFolder string, flags ...string) {
	t := rig.LoadTarget(runFolder)
	rig.Check(clickhousetest.Find())
	// As a subreaper, this process keeps orphans below it, as zombies if they end.
	rig.Check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	if statewalk == "" {
		statewalk = rig.Build(ctx, scratch)
	}
	fuzzer := statewalk.Command(ctx, t.Dir, t.Args(append([]string{"fuzz", "-o", filepath.Join(scratch, "out")}, flags...)...)...)
	fuzzer.Stderr = os.Stderr
	var used usage
	self := rig.PID(os.Getpid())
	summary, err := rig.Watch{Interval: time.Second, Look: func(rig.PID) { used.sample(self.Descendants()) }}.Output(fuzzer)
	figures, _, _ := strings.Cut(string(summary), "\n\n")
	fmt.Println(figures)
	rig.Check(errors.Join(err, used.judge(), checkNoneLeft(self.Descendants())))
}

func checkNoneLeft(left []rig.PID) (err error) {
	for _, pid := range left {
		err = errors.Join(err, fmt.Errorf("process %d (%s) is left", pid, pid.Name()))
	}
	if err == nil {
		fmt.Println("no process is left")
	}
	return err
}

// maxGrowth is what memory and descriptors may gain over the second half.
const maxGrowth = 0.1

// The measures that are sampled.
const (
	ownMemory = iota
	archiveMemory
	allMemory
	descriptors
	processes
	measures
)

// A usage has a series for each measure.
type usage [measures]rig.Series

func (u *usage) sample(all []rig.PID) {
	var now [measures]float64
	for _, pid := range all {
		megabytes := pid.Resident() / 1e6
		switch name := pid.Name(); {
		case strings.HasPrefix(name, "statewalk"):
			now[ownMemory] += megabytes
		case strings.HasPrefix(name, "clickhouse"):
			now[archiveMemory] += megabytes
		}
		now[allMemory] += megabytes
		now[descriptors] += float64(pid.Descriptors())
		now[processes]++
	}
	for measure, value := range now {
		u[measure] = append(u[measure], value)
	}
}

// judge prints a table of the measures, and fails if one has grown too much.
func (u *usage) judge() (err error) {
	w := rig.NewTable()
	defer w.Flush()
	fmt.Fprintln(w, "mean of tenth\t1\t2\t3\t4\t5\t6\t7\t8\t9\t10\tmiddle\tgrowth from the middle")
	for measure, name := range [measures]string{"MB of statewalk and its agents", "MB of ClickHouse", "MB of all, with the servers", "descriptors of all", "processes"} {
		series := u[measure]
		fmt.Fprint(w, name)
		for tenth := range 10 {
			fmt.Fprintf(w, "\t%.1f", series.Mean(float64(tenth)/10, float64(tenth+1)/10))
		}
		growth := series.Growth()
		fmt.Fprintf(w, "\t%.1f\t%+.1f%%\n", series.Middle(), 100*growth)
		// ClickHouse's own caches count only as a part of the whole. With no samples, growth is NaN, which fails too.
		if measure != archiveMemory && !(growth < maxGrowth) {
			err = errors.Join(err, fmt.Errorf("%s: grew by %.1f%%", name, 100*growth))
		}
	}
	return err
}
