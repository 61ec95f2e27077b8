package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"statewalk/bench/internal/rig"
)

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

// judge writes a table of the measures, and fails if one has grown too much.
func (u *usage) judge(w io.Writer) (err error) {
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
