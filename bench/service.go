package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"statewalk/internal/log/bus"
)

const (
	// pollInterval is long enough that answering costs a service little.
	pollInterval = 50 * time.Millisecond
	// patience ends the wait for a service that has stalled.
	patience = 5 * time.Minute
)

// A service is a stage in a process of its own. It is watched as an operator would: by its log and its metrics.
type service struct {
	role             bus.Role
	cmd              *exec.Cmd
	logFile, address string
	// ended is closed once failure is set.
	ended   chan struct{}
	failure error
}

// A logLine has the fields of a service's log that are used here.
type logLine struct {
	Msg, Address string
	Seconds      float64
}

// serve returns once the service has its metrics up. The caller must stop or kill it.
func (r *rig) serve(ctx context.Context, role bus.Role, args ...string) (*service, error) {
	log, err := os.CreateTemp(r.dir, string(role)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s := &service{role: role, logFile: log.Name(), ended: make(chan struct{})}
	s.cmd = exec.CommandContext(ctx, r.binary, r.args(string(role), args...)...)
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = r.target.dir, log, log
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		s.failure = s.cmd.Wait()
		close(s.ended)
	}()
	line, err := s.awaitLine(ctx, "listening")
	if err != nil {
		s.kill()
		return nil, err
	}
	s.address = line.Address
	return s, nil
}

func (s *service) pid() int { return s.cmd.Process.Pid }

func (s *service) kill() {
	_ = s.cmd.Process.Kill() // It may have ended.
	<-s.ended
}

// stop lets it drain.
func (s *service) stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // If it has ended, failure says why.
	<-s.ended
	return s.explain(s.failure)
}

func (s *service) explain(err error) error {
	if err == nil {
		return nil
	}
	log, _ := os.ReadFile(s.logFile)
	return fmt.Errorf("the %s: %w\n%s", s.role, err, log)
}

// await polls until done says so.
func (s *service) await(ctx context.Context, done func() (bool, error)) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.ended:
			return s.explain(errors.Join(errors.New("it has ended"), s.failure))
		case <-time.After(pollInterval):
		}
	}
	return s.explain(fmt.Errorf("it has not got there in %v", patience))
}

func (s *service) awaitLine(ctx context.Context, message string) (line logLine, err error) {
	err = s.await(ctx, func() (bool, error) {
		log, err := os.ReadFile(s.logFile)
		for text := range strings.Lines(string(log)) {
			line = (logLine{})
			if json.Unmarshal([]byte(text), &line) == nil && line.Msg == message {
				return true, nil
			}
		}
		return false, err
	})
	return line, err
}

func (s *service) awaitMetric(ctx context.Context, name string, goal float64) error {
	return s.await(ctx, func() (bool, error) {
		metrics, err := s.metrics(ctx)
		return metrics[name] >= goal, err
	})
}

// metrics has statewalk's own, without their prefix, and each summed over its labels.
func (s *service) metrics(ctx context.Context) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	// Compressing would cost the service more than gathering does.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, s.explain(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	metrics := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		if line, ours := strings.CutPrefix(strings.TrimSpace(line), "statewalk_"); ours {
			name, _, _ := strings.Cut(line, "{")
			value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			metrics[name] += value
		}
	}
	return metrics, s.explain(err)
}
