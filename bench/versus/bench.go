package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

type bench struct {
	peers
	work, statewalk, compiler, cflags string
	time                              time.Duration
	runs                              int
	cores                             []string
	arms                              []arm
	subjects                          []subject
	log                               io.Writer
}

// A trial is one run of one arm on one subject.
type trial struct {
	subject   subject
	arm       arm
	run       int
	core, dir string
}

// A result is what a trial measured.
type result struct {
	Subject string `json:"subject"`
	Arm     string `json:"arm"`
	Run     int    `json:"run"`
	fuzzing
	coverage
}

func (b *bench) say(format string, args ...any) {
	fmt.Fprintln(b.log, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// run reports on the trials that succeed even if others fail.
func (b *bench) run(ctx context.Context, stdout io.Writer) error {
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
	return errors.Join(r.save(filepath.Join(b.work, "report"), stdout), failures)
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

// runRounds keeps the arms of a round on one core, so that a slow core favours none of them.
func (b *bench) runRounds(ctx context.Context) (results []result, failures error) {
	rounds := make(chan trial, b.runs*len(b.subjects))
	for run := 1; run <= b.runs; run++ {
		for _, s := range b.subjects {
			rounds <- trial{subject: s, run: run}
		}
	}
	close(rounds)
	var mu sync.Mutex
	var workers sync.WaitGroup
	for _, core := range b.cores {
		workers.Go(func() {
			for t := range rounds {
				for _, a := range b.arms {
					if !a.suits(t.subject) || ctx.Err() != nil {
						continue
					}
					t.arm, t.core = a, core
					r, err := b.runTrial(ctx, t)
					mu.Lock()
					if err != nil {
						b.say("%s failed", t)
						failures = errors.Join(failures, fmt.Errorf("%s: %w", t, err))
					} else {
						results = append(results, r)
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return results, failures
}

func (t trial) String() string {
	return fmt.Sprintf("%s, %s, run %d", t.subject.name, t.arm.name, t.run)
}

func (t trial) path(name string) string { return filepath.Join(t.dir, name) }

func (b *bench) runTrial(ctx context.Context, t trial) (r result, err error) {
	t.dir = filepath.Join(b.work, "runs", b.time.String(), t.subject.name, t.arm.folder(), strconv.Itoa(t.run))
	r = result{Subject: t.subject.name, Arm: t.arm.name, Run: t.run}
	r.fuzzing, err = kept(t.path("fuzzing.json"), func() (fuzzing, error) {
		b.say("%s: fuzzing on core %s", t, t.core)
		return b.fuzz(ctx, t)
	})
	if err != nil {
		return r, err
	}
	r.coverage, err = kept(t.path("coverage.json"), func() (coverage, error) {
		b.say("%s: %s executions/s; replaying", t, number(r.executionRate()))
		return b.measureCoverage(ctx, t, r.Start)
	})
	return r, err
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
