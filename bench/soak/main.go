// Soak fuzzes an example for a long time, and fails if memory or descriptors
// keep growing, or if a process is left. Run it from the checkout:
//
//	go run ./bench/soak [-time 30m] [-workers 2] RUN_FOLDER
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/test/clickhousetest"
)

func main() {
	duration := flag.Duration("time", 30*time.Minute, "how long to fuzz")
	workers := flag.Int("workers", 2, "how many workers to run")
	binary := flag.String("statewalk", "", "the program to run (default: built from the checkout)")
	flag.Parse()
	if flag.NArg() != 1 || *duration < time.Minute {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench/soak [-time 30m] [-workers 2] RUN_FOLDER\n"+
			"A RUN_FOLDER is what an example's build.sh lays out. The least time is 1m.")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := soak(ctx, *binary, flag.Arg(0), "--time", duration.String(), "--workers", fmt.Sprint(*workers))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(ctx context.Context, binary, dir string, flags ...string) error {
	command, err := os.ReadFile(filepath.Join(dir, "command"))
	dictionaries, _ := fs.Glob(os.DirFS(dir), "*.dict")
	if err != nil || len(dictionaries) != 1 {
		return fmt.Errorf("%s is no run folder: it needs seeds, command and one *.dict", dir)
	}
	// Orphans then stay below this process, as zombies if they end.
	if err := errors.Join(clickhousetest.Find(), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "statewalk-soak")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if binary == "" {
		binary = filepath.Join(scratch, "statewalk")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "statewalk/cmd/statewalk").CombinedOutput(); err != nil {
			return fmt.Errorf("building statewalk (run this from the checkout): %w\n%s", err, out)
		}
	}
	args := append([]string{"fuzz", "-i", "seeds", "-x", dictionaries[0], "-o", filepath.Join(scratch, "out")}, flags...)
	fuzzer := exec.CommandContext(ctx, binary, append(append(args, "--"), strings.Fields(string(command))...)...)
	var summary strings.Builder
	fuzzer.Dir, fuzzer.Stdout, fuzzer.Stderr = dir, &summary, os.Stderr
	if err := fuzzer.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- fuzzer.Wait() }()
	var samples series
	for {
		select {
		case <-time.After(time.Second):
			samples = append(samples, takeSample())
		case err := <-ended:
			figures, _, _ := strings.Cut(summary.String(), "\n\n")
			fmt.Println(figures)
			return errors.Join(err, samples.judge(os.Stdout), checkNoneLeft())
		}
	}
}

func checkNoneLeft() error {
	if left := descendants(); len(left) > 0 {
		return fmt.Errorf("processes are left: %v", left)
	}
	fmt.Println("no process is left")
	return nil
}
