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
func (b *bench) compare(ctx context.Context) error {
	if err := os.MkdirAll(b.work, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(b.work)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("another benchmark is using %s: %w", b.work, err)
	}
	if err := b.buildAll(ctx); err != nil {
		return err
	}
	results, failures := b.runRounds(ctx)
	if ctx.Err() != nil {
		return errors.New("interrupted; the same command goes on from here")
	}
	r := newReport(b.time.Seconds(), b.subjects, b.arms, results)
	return errors.Join(r.save(filepath.Join(b.work, "report"), os.Stdout), failures)
}

func (b *bench) buildAll(ctx context.Context) error {
	if err := b.buildTools(ctx); err != nil {
		return err
	}
	for _, s := range b.subjects {
		for _, a := range b.arms {
			if !a.suits(s) {
				continue
			}
			for _, t := range append(a.builds(), gcov) {
				if err := b.build(ctx, s, t); err != nil {
					return err
				}
			}
		}
	}
	return nil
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
					measured, err := b.measure(ctx, r)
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

func (b *bench) measure(ctx context.Context, r run) (res result, err error) {
	r.dir = filepath.Join(b.work, "runs", b.time.String(), r.subject.name, r.arm.folder(), strconv.Itoa(r.number))
	res = result{Subject: r.subject.name, Arm: r.arm.name, Run: r.number}
	res.fuzzing, err = kept(r.path("fuzzing.json"), func() (fuzzing, error) {
		rig.Note("%s: fuzzing on core %s", r, r.core)
		return b.fuzz(ctx, r)
	})
	if err != nil {
		return res, err
	}
	res.coverage, err = kept(r.path("coverage.json"), func() (coverage, error) {
		rig.Note("%s: %s executions/s; replaying", r, number(res.executionRate()))
		return b.measureCoverage(ctx, r, res.Start)
	})
	return res, err
}

// kept returns the value in the file, or else computes it and puts it there.
func kept[T any](path string, compute func() (T, error)) (value T, err error) {
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &value) == nil {
		return value, nil
	}
	value, err = compute()
	if err != nil {
		return value, err
	}
	return value, writeJSON(path, value)
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}
