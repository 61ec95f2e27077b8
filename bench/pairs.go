package main

import (
	"fmt"

	"statewalk/bench/internal/rig"
)

// pairs are the results of runs with two settings, 0 and 1.
type pairs[T any] [][2]T

// runPairs takes the settings in the order 0, 1, 1, 0, 0, 1 and so on, so that a drift in the machine's speed cancels.
func runPairs[T any](name string, count int, run func(pair, setting int) T) pairs[T] {
	all := make(pairs[T], count)
	for i := range 2 * count {
		rig.Note("%s: run %d of %d", name, i+1, 2*count)
		pair, setting := i/2, (i+1)/2%2
		all[pair][setting] = run(pair, setting)
	}
	return all
}

// compare returns four cells: the figure's median with each setting, and the median and range of the pairs' ratios.
func (all pairs[T]) compare(format string, figure func(T) float64) string {
	median := func(setting int) float64 {
		return rig.SpreadOf(all, func(pair [2]T) float64 { return figure(pair[setting]) }).Median
	}
	ratio := rig.SpreadOf(all, func(pair [2]T) float64 { return figure(pair[1]) / figure(pair[0]) })
	return fmt.Sprintf(format+"\t"+format+"\t%.3f\t%.2f to %.2f", median(0), median(1), ratio.Median, ratio.Min, ratio.Max)
}
