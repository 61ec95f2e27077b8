package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"statewalk/bench/internal/rig"
	"statewalk/examples/demo"
)

const bugSeeds = 10

// timeToBug runs `statewalk demo` with each seed, and then the crash that it found.
// It counts the campaign's own time, which leaves out compiling the server.
func (b bench) timeToBug(ctx context.Context) {
	const row = "%-4v  %-8v  %-10v  %v\n"
	fmt.Printf(row, "seed", "time", "executions", "result")
	var times []float64
	for seed := 1; seed <= bugSeeds; seed++ {
		dir := b.path(fmt.Sprint("demo-", seed))
		finds(b.Command(ctx, b.scratch, "demo", "-o", dir, "--seed", fmt.Sprint(seed), "--time", b.duration.String()), rig.Watch{})
		s := b.Status(ctx, filepath.Join(dir, demo.Output))
		rerun := b.Command(ctx, dir, "run", filepath.Join(demo.Output, "replayable-crashes"), "--", demo.Server)
		result := "found, but not reproduced"
		if s.Crashes == 0 {
			result = "not found"
		} else if finds(rerun, rig.Watch{}) {
			result = "found and reproduced"
			times = append(times, s.ElapsedSeconds)
		}
		fmt.Printf(row, seed, fmt.Sprintf("%.1f s", s.ElapsedSeconds), s.Executions, result)
		rig.Check(os.RemoveAll(dir))
	}
	fmt.Printf("\nfound and reproduced within %v: %s\n", b.duration, successes(times, bugSeeds))
}

// successes sums up the seconds of the runs that reached their goal.
func successes(times []float64, runs int) string {
	text := fmt.Sprintf("%d of %d", len(times), runs)
	if len(times) > 0 {
		text += fmt.Sprintf(", in a median of %.1f s (%.1f to %.1f)", rig.Median(times), slices.Min(times), slices.Max(times))
	}
	return text
}
