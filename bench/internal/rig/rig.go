// Package rig is what all benchmarks share. It builds and runs statewalk (statewalk.go) on a server (target.go),
// starts other processes and waits for them (process.go, service.go, namespaces.go), reads what they use from /proc
// (proc.go), and sums up and prints the figures (stats.go, table.go). Read process.go first.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// Main runs a benchmark with a context that SIGINT and SIGTERM end. If that fails, it exits with status 1.
func Main(work func(context.Context) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := work(ctx)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
		os.Exit(1)
	}
}

// Note reports progress on stderr. The line starts with the time, by which the logs of processes can be searched.
func Note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// InScratch gives work a new temporary folder, and removes that afterwards.
func InScratch(work func(dir string) error) error {
	dir, err := os.MkdirTemp("", "statewalk-bench")
	if err != nil {
		return err
	}
	return errors.Join(work(dir), os.RemoveAll(dir))
}
