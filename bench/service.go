package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/internal/log/bus"
)

const (
	// pollInterval is long enough that answering costs a service little.
	pollInterval = 50 * time.Millisecond
	// patience ends the wait for a service that has stalled.
	patience = 5 * time.Minute
)

// A service is watched as an operator would: by its log and its metrics.
type service struct {
	rig.Service
	rig.Waiter
}

// A logLine has the fields of a service's log that are used here.
type logLine struct {
	Msg, Address string
	Seconds      float64
}

// serve returns once the service has its metrics up. The caller must stop or kill it.
func (tb *testbed) serve(ctx context.Context, role bus.Role, args ...string) (*service, error) {
	p, err := rig.Start("the "+string(role), filepath.Join(tb.dir, string(role)+".log"), tb.client(ctx, string(role), args...))
	if err != nil {
		return nil, err
	}
	s := &service{rig.Service{Process: p}, rig.Waiter{Patience: patience, Interval: pollInterval, Processes: []*rig.Process{p}}}
	line, err := s.awaitLine(ctx, "listening")
	if err != nil {
		s.Kill()
		return nil, err
	}
	s.Address = line.Address
	return s, nil
}

// awaitLine returns the first line of the log that has the message.
func (s *service) awaitLine(ctx context.Context, message string) (line logLine, err error) {
	err = s.Await(ctx, fmt.Sprintf("%s to log %q", s.Name, message), func(context.Context) error {
		log := s.Log()
		for text := range bytes.Lines(log) {
			line = logLine{}
			if json.Unmarshal(text, &line) == nil && line.Msg == message {
				return nil
			}
		}
		return fmt.Errorf("its log ends with:\n%s", rig.LastLines(log))
	})
	return line, err
}

func (s *service) awaitMetric(ctx context.Context, name string, goal float64) error {
	return s.Await(ctx, fmt.Sprintf("%s to reach %s %.0f", s.Name, name, goal), func(ctx context.Context) error {
		value, err := s.Metric(ctx, name)
		if err == nil && value < goal {
			return fmt.Errorf("it has %.0f", value)
		}
		return err
	})
}
