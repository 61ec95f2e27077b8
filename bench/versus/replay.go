package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/schemas"
)

const (
	counters = private + "/counters"

	startLimit = 10 * time.Second
	// busyLimit is how long the server may work on one message.
	busyLimit = time.Second
)

// A replayJob plays the seeds and then the queue to the gcov build, each input to a fresh server.
type replayJob struct {
	Server server
	Queue  []discovery
	// Lines says that the files are bare, with a message on each line.
	Lines       bool
	Checkpoints []time.Duration
	Clean, Log  string
}

func (j replayJob) run() (c coverage, err error) {
	all, err := j.Server.seeds()
	if err != nil {
		return c, err
	}
	var batch []schemas.Input
	for _, seed := range all {
		batch = append(batch, seed.Input)
	}
	if err := j.advance(&c, batch, 0); err != nil {
		return c, err
	}
	queue := j.Queue
	for _, checkpoint := range j.Checkpoints {
		for batch = nil; len(queue) > 0 && queue[0].At <= checkpoint; queue = queue[1:] {
			input, err := readInput(queue[0].Path, j.Lines)
			if err != nil {
				return c, err
			}
			batch = append(batch, input)
		}
		if err := j.advance(&c, batch, checkpoint); err != nil {
			return c, err
		}
	}
	return c, nil
}

// advance plays the batch, and adds a point to the curve.
func (j replayJob) advance(c *coverage, batch []schemas.Input, at time.Duration) error {
	if len(batch) == 0 {
		c.Curve = append(c.Curve, point{at.Seconds(), int(c.final())})
		return nil
	}
	start := time.Now()
	for _, input := range batch {
		if err := j.play(input); errors.Is(err, errStuck) {
			c.Stuck++
		} else if err != nil {
			return fmt.Errorf("replaying input %d: %w; the server's output is in %s", c.Replayed+1, err, j.Log)
		}
		c.Replayed++
	}
	c.ReplaySeconds += time.Since(start).Seconds()

	start = time.Now()
	taken, all, err := readCoverage(j.command())
	c.Curve = append(c.Curve, point{at.Seconds(), taken})
	c.Branches = all
	c.GcovSeconds += time.Since(start).Seconds()
	return err
}

func (j replayJob) command() *exec.Cmd {
	cmd := exec.Command(j.Server.Command[0], j.Server.Command[1:]...)
	cmd.Env = append(append(os.Environ(), j.Server.Env...), "VERSUS_COUNTERS="+counters)
	return cmd
}

func (j replayJob) play(input schemas.Input) error {
	if j.Clean != "" {
		if err := rig.Run(exec.Command("sh", "-c", j.Clean)); err != nil {
			return err
		}
	}
	log, err := os.Create(j.Log)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := j.command()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	defer endNamespace()
	if err := cmd.Process.Release(); err != nil {
		return err
	}
	c, err := connect(j.Server.Address)
	if err != nil {
		return err
	}
	defer c.close()
	return c.converse(input)
}
