package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"statewalk/examples/demo"
)

const bugSeeds = 10

// timeToBug counts the campaign's own time, which leaves out compiling the server.
func (b bench) timeToBug(ctx context.Context, w io.Writer) error {
	const row = "%-4v  %-8v  %-10v  %v\n"
	fmt.Fprintf(w, row, "seed", "time", "executions", "result")
	var times []float64
	for seed := 1; seed <= bugSeeds; seed++ {
		dir := filepath.Join(b.scratch, fmt.Sprint("demo-", seed))
		if _, err := b.run(ctx, b.scratch, "demo", "-o", dir, "--seed", fmt.Sprint(seed), "--time", b.duration.String()); err != nil {
			return err
		}
		s, err := b.status(ctx, filepath.Join(dir, demo.Output))
		if err != nil {
			return err
		}
		result := "not found"
		if s.Crashes > 0 {
			replay, err := b.run(ctx, dir, "run", filepath.Join(demo.Output, "replayable-crashes"), "--", demo.Server)
			if err != nil {
				return err
			}
			result = "found, but not reproduced"
			if replay.cmd.ProcessState.ExitCode() == exitFinding {
				result, times = "found and reproduced", append(times, s.ElapsedSeconds)
			}
		}
		fmt.Fprintf(w, row, seed, fmt.Sprintf("%.1f s", s.ElapsedSeconds), s.Executions, result)
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	fmt.Fprintf(w, "\nfound and reproduced within %v: %d of %d", b.duration, len(times), bugSeeds)
	if len(times) > 0 {
		fmt.Fprintf(w, "; of those, median %.1f s and longest %.1f s", median(times), slices.Max(times))
	}
	_, err := fmt.Fprintln(w)
	return err
}
