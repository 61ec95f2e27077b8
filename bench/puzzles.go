package main

import (
	"context"
	"fmt"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/test/puzzles"
)

const puzzleSeeds = 5

// puzzles times each puzzle with and without the technique that it is meant for. There is no dictionary.
func (b bench) puzzles(ctx context.Context) {
	const row = "%-6v  %-12v  %v\n"
	fmt.Printf(row, "puzzle", "without", fmt.Sprintf("solved within %v, timed from the command to its end", b.duration))
	for _, puzzle := range []struct{ name, technique string }{{"magic", "comparisons"}, {"maze", "states"}} {
		t := rig.Target{Dir: b.path(puzzle.name), Inputs: []string{"-i", "seeds"}, Command: []string{"./server"}}
		rig.Check(puzzles.Build(ctx, puzzle.name, t.Dir))
		for _, without := range []string{"", puzzle.technique} {
			fmt.Printf(row, puzzle.name, without, successes(b.solve(ctx, t, without), puzzleSeeds))
		}
	}
}

// solve returns the seconds of each seed that has solved the puzzle.
func (b bench) solve(ctx context.Context, t rig.Target, without string) (times []float64) {
	for seed := 1; seed <= puzzleSeeds; seed++ {
		campaign := fmt.Sprint(t.Dir, "-", without, seed)
		start := time.Now()
		b.fuzz(ctx, t, campaign, rig.Watch{}, "--seed", fmt.Sprint(seed), "--clickhouse", "off", "--until-crash", "--without="+without)
		if took := time.Since(start); b.Status(ctx, campaign).Crashes > 0 {
			times = append(times, took.Seconds())
		}
	}
	return times
}
