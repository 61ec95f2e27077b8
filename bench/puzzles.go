package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"statewalk/test/puzzles"
)

const puzzleSeeds = 5

// puzzles times each puzzle with and without the technique that it is meant for.
func (b bench) puzzles(ctx context.Context, w io.Writer) error {
	const row = "%-6v  %-12v  %-7v  %v\n"
	fmt.Fprintf(w, row, "puzzle", "without", "solved", "seconds from the command to its end: median (range)")
	for _, puzzle := range []struct{ name, technique string }{{"magic", "comparisons"}, {"maze", "states"}} {
		dir := filepath.Join(b.scratch, puzzle.name)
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
				result = fmt.Sprintf("%.1f (%.1f to %.1f)", median(times), slices.Min(times), slices.Max(times))
			}
			fmt.Fprintf(w, row, puzzle.name, without, fmt.Sprint(len(times), " of ", puzzleSeeds), result)
		}
	}
	return nil
}

func (b bench) solve(ctx context.Context, dir, without string, seed int) (seconds float64, solved bool, err error) {
	campaign, start := fmt.Sprint(dir, "-", without, seed), time.Now()
	_, err = b.run(ctx, dir, "fuzz", "-i", "seeds", "-o", campaign, "--seed", fmt.Sprint(seed), "--time", b.duration.String(),
		"--clickhouse", "off", "--until-crash", "--without="+without, "--", "./server")
	seconds = time.Since(start).Seconds()
	if err != nil {
		return 0, false, err
	}
	s, err := b.status(ctx, campaign)
	return seconds, s.Crashes > 0, err
}
