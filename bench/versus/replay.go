package main

import (
	"errors"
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
	// Separated says that the files are AFL++'s.
	Separated   bool
	Checkpoints []time.Duration
	Clean, Log  string
	// Harness is the environment of AFL++'s harness. With it, the job is to find the seedShare.
	Harness []string
}

func (j replayJob) run() (c coverage) {
	j.advance(&c, j.Server.seeds(), 0)
	queue := j.Queue
	for _, checkpoint := range j.Checkpoints {
		var batch []schemas.Input
		for ; len(queue) > 0 && queue[0].At <= checkpoint; queue = queue[1:] {
			batch = append(batch, readInput(queue[0].Path, j.Separated))
		}
		j.advance(&c, batch, checkpoint)
	}
	return c
}

// advance plays the batch, and adds a point to the curve.
func (j replayJob) advance(c *coverage, batch []schemas.Input, at time.Duration) {
	if len(batch) == 0 {
		c.Curve = append(c.Curve, point{at.Seconds(), int(c.final())})
		return
	}
	start := time.Now()
	for _, input := range batch {
		if err := rig.Try(func() { j.play(input) }); errors.Is(err, errStuck) {
			c.Stuck++
		} else if err != nil {
			rig.Failf("replaying input %d: %w; the server's output is in %s", c.Replayed+1, err, j.Log)
		}
		c.Replayed++
	}
	c.ReplaySeconds += time.Since(start).Seconds()

	start = time.Now()
	taken, all := readCoverage(j.command())
	c.Curve = append(c.Curve, point{at.Seconds(), taken})
	c.Branches = all
	c.GcovSeconds += time.Since(start).Seconds()
}

func (j replayJob) command() *exec.Cmd {
	cmd := exec.Command(j.Server.Command[0], j.Server.Command[1:]...)
	cmd.Env = append(append(os.Environ(), j.Server.Env...), "VERSUS_COUNTERS="+counters)
	return cmd
}

func (j replayJob) clean() {
	if j.Clean != "" {
		rig.Check(rig.Run(exec.Command("sh", "-c", j.Clean)))
	}
}

func (j replayJob) play(input schemas.Input) {
	j.clean()
	log := rig.Must(os.Create(j.Log))
	defer log.Close()
	cmd := j.command()
	cmd.Stdout, cmd.Stderr = log, log
	rig.Check(cmd.Start())
	defer endNamespace()
	rig.Check(cmd.Process.Release())
	c := rig.Must(connect(j.Server.Address))
	defer c.close()
	c.converse(input)
}
