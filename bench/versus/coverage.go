package main

import (
	"context"
	"os"
	"slices"
	"time"

	"statewalk/bench/internal/rig"
)

// checkpoints are the times at which coverage is read. They are dense at first, where coverage grows fastest.
func checkpoints(length time.Duration) []time.Duration {
	var times []time.Duration
	for _, thousandths := range []time.Duration{5, 10, 20, 50, 100, 200, 350, 500, 750, 1000} {
		times = append(times, length*thousandths/1000)
	}
	return times
}

// coverage is what a fuzzer's queue covers of the gcov build.
type coverage struct {
	// Curve begins with the seeds alone, at 0.
	Curve    []point `json:"curve"`
	Branches int     `json:"branches_in_all"`
	Replayed int     `json:"replayed"`
	// Stuck inputs kept the server busy, and were cut short.
	Stuck         int     `json:"stuck"`
	ReplaySeconds float64 `json:"replay_seconds"`
	GcovSeconds   float64 `json:"gcov_seconds"`
}

type point struct {
	Seconds  float64 `json:"seconds"`
	Branches int     `json:"branches"`
}

func (c coverage) final() float64  { return float64(c.Curve[len(c.Curve)-1].Branches) }
func (c coverage) gained() float64 { return c.final() - float64(c.Curve[0].Branches) }

// reaches is the first checkpoint with that many branches.
func (c coverage) reaches(branches float64) moment {
	for _, p := range c.Curve {
		if float64(p.Branches) >= branches {
			return moment(p.Seconds)
		}
	}
	return never
}

func (b *bench) measureCoverage(ctx context.Context, r run, start time.Time) coverage {
	queue := discoveries(r.output("queue"), start, b.time)
	if len(queue) == 0 {
		rig.Note("%s: the fuzzer did not get through a seed in %s", r, b.time)
	}
	j := b.gcovJob(r, "replay")
	j.Replay.Queue, j.Replay.Separated, j.Replay.Checkpoints = queue, r.arm.tool == aflplusplus, checkpoints(b.time)
	return sandboxed[coverage](ctx, r.core, j)
}

// gcovJob is a job for the gcov build, whose output goes to the named folder of the run.
func (b *bench) gcovJob(r run, folder string) job {
	srv := b.server(r.subject, gcov)
	replay := &replayJob{Server: srv, Log: r.path(folder + "/log")}
	if len(r.subject.Clean) > 0 {
		replay.Clean = cleanFolders(srv, r.subject.Clean)
	}
	rig.Check(os.MkdirAll(r.path(folder), 0o755))
	return job{Dir: srv.Dir, Files: &files{Output: r.path(folder)}, Replay: replay}
}

// cleanFolders restores every folder besides the names, or what a killed server left there would count as coverage.
func cleanFolders(srv server, names []string) string {
	names = slices.Clone(names)
	for _, entry := range rig.Must(os.ReadDir(srv.Dir)) {
		if entry.IsDir() && entry.Name() != srv.Input && !slices.Contains(names, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return cleanCommand(srv, names)
}
