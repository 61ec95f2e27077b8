package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/test/puzzles"
)

const puzzleSeeds = 5

// puzzles times each puzzle with and without the technique that it is meant for. There is no dictionary.
func (b bench) puzzles(ctx context.Context) error {
	const row = "%-6v  %-12v  %-7v  %v\n"
	fmt.Printf(row, "puzzle", "without", "solved", "seconds from the command to its end: median (range)")
	for _, puzzle := range []struct{ name, technique string }{{"magic", "comparisons"}, {"maze", "states"}} {
		dir := b.path(puzzle.name)
		if err := puzzles.Build(ctx, puzzle.name, dir); err != nil {
			return err
		}
		for _, without := range []string{"", puzzle.technique} {
			var times []float64
			for seed := 1; seed <= puzzleSeeds; seed++ {
				seconds, solved, err := b.solve(ctx, dir, without, seed)
				if err != nil {
					return err
				}
				if solved {
					times = append(times, seconds)
				}
			}
			result := fmt.Sprintf("over %v", b.duration)
			if len(times) > 0 {
				result = fmt.Sprintf("%.1f (%.1f to %.1f)", rig.Median(times), slices.Min(times), slices.Max(times))
			}
			fmt.Printf(row, puzzle.name, without, fmt.Sprint(len(times), " of ", puzzleSeeds), result)
		}
	}
	return nil
}

func (b bench) solve(ctx context.Context, dir, without string, seed int) (seconds float64, solved bool, err error) {
	t := rig.Target{Dir: dir, Inputs: []string{"-i", "seeds"}, Command: []string{"./server"}}
	campaign := fmt.Sprint(dir, "-", without, seed)
	start := time.Now()
	err = b.fuzz(ctx, t, campaign, rig.Watch{}, "--seed", fmt.Sprint(seed), "--clickhouse", "off", "--until-crash", "--without="+without)
	seconds = time.Since(start).Seconds()
	if err != nil {
		return 0, false, err
	}
	s, err := b.Status(ctx, campaign)
	return seconds, s.Crashes > 0, err
}
