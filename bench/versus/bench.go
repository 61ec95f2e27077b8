package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/bench/internal/rig"
)

type bench struct {
	peers
	work, compiler, cflags string
	statewalk              rig.Statewalk
	time                   time.Duration
	runs                   int
	cores                  []string
	arms                   []arm
	subjects               []subject
}

// A run is one arm fuzzing one subject once.
type run struct {
	subject subject
	arm     arm
	// number counts the runs of that arm on that subject, from 1.
	number    int
	core, dir string
}

// A result is what a run measured.
type result struct {
	Subject string `json:"subject"`
	Arm     string `json:"arm"`
	Run     int    `json:"run"`
	fuzzing
	coverage
}

// compare reports on the runs that succeed even if others fail.
func (b *bench) compare(ctx context.Context) {
	rig.Check(os.MkdirAll(b.work, 0o755))
	lock := rig.Must(os.Open(b.work))
	defer lock.Close()
	rig.Checkf(unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), "another benchmark is using %s", b.work)
	b.buildAll(ctx)
	results, failures := b.runRounds(ctx)
	if ctx.Err() != nil {
		rig.Failf("interrupted; the same command goes on from here")
	}
	r := newReport(b.time.Seconds(), b.subjects, b.arms, results)
	rig.Check(errors.Join(r.save(filepath.Join(b.work, "report"), os.Stdout), failures))
}

func (b *bench) buildAll(ctx context.Context) {
	b.buildTools(ctx)
	for _, s := range b.subjects {
		for _, a := range b.arms {
			if !a.suits(s) {
				continue
			}
			for _, t := range append(a.builds(), gcov) {
				b.build(ctx, s, t)
			}
		}
	}
}

// runRounds gives each core one round after another. A round is one run of every arm on one
// subject, so a slow core favours none of the arms.
func (b *bench) runRounds(ctx context.Context) (results []result, failures error) {
	rounds := make(chan run, b.runs*len(b.subjects))
	for n := 1; n <= b.runs; n++ {
		for _, s := range b.subjects {
			rounds <- run{subject: s, number: n}
		}
	}
	close(rounds)
	var mu sync.Mutex
	var workers sync.WaitGroup
	for _, core := range b.cores {
		workers.Go(func() {
			for r := range rounds {
				for _, a := range b.arms {
					if !a.suits(r.subject) || ctx.Err() != nil {
						continue
					}
					r.arm, r.core = a, core
					var measured result
					err := rig.Try(func() { measured = b.measure(ctx, r) })
					mu.Lock()
					if err != nil {
						rig.Note("%s failed", r)
						failures = errors.Join(failures, fmt.Errorf("%s: %w", r, err))
					} else {
						results = append(results, measured)
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return results, failures
}

func (r run) String() string {
	return fmt.Sprintf("%s, %s, run %d", r.subject.name, r.arm.name, r.number)
}

func (r run) path(name string) string { return filepath.Join(r.dir, name) }

func (b *bench) measure(ctx context.Context, r run) result {
	r.dir = filepath.Join(b.work, "runs", b.time.String(), r.subject.name, r.arm.folder(), strconv.Itoa(r.number))
	fuzzed := kept(r.path("fuzzing.json"), func() fuzzing {
		rig.Note("%s: fuzzing on core %s", r, r.core)
		return b.fuzz(ctx, r)
	})
	covered := kept(r.path("coverage.json"), func() coverage {
		rig.Note("%s: %s executions/s; replaying", r, number(fuzzed.executionRate()))
		return b.measureCoverage(ctx, r, fuzzed.Start)
	})
	return result{r.subject.name, r.arm.name, r.number, fuzzed, covered}
}

// kept returns the value in the file, or else computes it and puts it there.
func kept[T any](path string, compute func() T) (value T) {
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &value) == nil {
		return value
	}
	value = compute()
	rig.Check(writeJSON(path, value))
	return value
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}
