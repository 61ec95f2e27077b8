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
func (b bench) timeToBug(ctx context.Context) error {
	const row = "%-4v  %-8v  %-10v  %v\n"
	fmt.Printf(row, "seed", "time", "executions", "result")
	var times []float64
	for seed := 1; seed <= bugSeeds; seed++ {
		dir := b.path(fmt.Sprint("demo-", seed))
		err := rig.Run(b.Command(ctx, b.scratch, "demo", "-o", dir, "--seed", fmt.Sprint(seed), "--time", b.duration.String()))
		if err != nil && !rig.IsFinding(err) {
			return err
		}
		s, err := b.Status(ctx, filepath.Join(dir, demo.Output))
		if err != nil {
			return err
		}
		result := "not found"
		if s.Crashes > 0 {
			switch err := rig.Run(b.Command(ctx, dir, "run", filepath.Join(demo.Output, "replayable-crashes"), "--", demo.Server)); {
			case err == nil:
				result = "found, but not reproduced"
			case rig.IsFinding(err):
				result = "found and reproduced"
				times = append(times, s.ElapsedSeconds)
			default:
				return err
			}
		}
		fmt.Printf(row, seed, fmt.Sprintf("%.1f s", s.ElapsedSeconds), s.Executions, result)
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	fmt.Printf("\nfound and reproduced within %v: %d of %d", b.duration, len(times), bugSeeds)
	if len(times) > 0 {
		fmt.Printf("; of those, median %.1f s and longest %.1f s", rig.Median(times), slices.Max(times))
	}
	fmt.Println()
	return nil
}
