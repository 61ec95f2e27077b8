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
	rig.Main(func(ctx context.Context) error {
		return rig.InScratch(func(scratch string) error {
			return soak(ctx, scratch, rig.Statewalk(*program), flag.Arg(0), "--time", duration.String(), "--workers", fmt.Sprint(*workers))
		})
	})
}

func soak(ctx context.Context, scratch string, statewalk rig.Statewalk, runFolder string, flags ...string) error {
	t, err := rig.LoadTarget(runFolder)
	// As a subreaper, this process keeps orphans below it, as zombies if they end.
	if err := errors.Join(err, clickhousetest.Find(), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return err
	}
	if statewalk == "" {
		statewalk, err = rig.Build(ctx, scratch)
		if err != nil {
			return err
		}
	}
	fuzzer := statewalk.Command(ctx, t.Dir, t.Args(append([]string{"fuzz", "-o", filepath.Join(scratch, "out")}, flags...)...)...)
	fuzzer.Stderr = os.Stderr
	var used usage
	self := rig.PID(os.Getpid())
	summary, err := rig.Watch{Interval: time.Second, Look: func(rig.PID) { used.sample(self.Descendants()) }}.Output(fuzzer)
	figures, _, _ := strings.Cut(string(summary), "\n\n")
	fmt.Println(figures)
	return errors.Join(err, rig.PrintTable(used.judge), checkNoneLeft(self.Descendants()))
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
