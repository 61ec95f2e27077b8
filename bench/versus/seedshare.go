package main

import (
	"os"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/schemas"
)

// seedShare is the share of the seeds' branches that they reach under the harness. Those of a client that sends
// nothing are left out, since start-up would hide a harness that delivers no message.
func (j replayJob) seedShare() float64 {
	taken := func(play func(schemas.Input), inputs ...schemas.Input) float64 {
		for _, input := range inputs {
			play(input)
		}
		count, _ := readCoverage(j.command())
		return float64(count)
	}
	// The counters add up, so the last figure exceeds the second by what only a socket reaches.
	silent := taken(j.play, nil)
	harnessed := taken(j.playHarnessed, j.Server.seeds()...)
	all := taken(j.play, j.Server.seeds()...)
	return (harnessed - silent) / max(1, all-silent)
}

func (j replayJob) harnessLog() string { return j.Log + "-libdesock" }

func (j replayJob) playHarnessed(input schemas.Input) {
	j.clean()
	const path = private + "/input"
	rig.Check(os.WriteFile(path, rig.Must(joinMessages(input)), 0o644))
	stdin := rig.Must(os.Open(path))
	defer stdin.Close()
	log := rig.Must(os.Create(j.harnessLog()))
	defer log.Close()
	cmd := j.command()
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(cmd.Env, j.Harness...), stdin, log, log
	rig.Check(cmd.Start())
	defer endNamespace()
	limit := time.AfterFunc(startLimit, func() { _ = cmd.Process.Kill() })
	// A server may exit with any status once its client has gone.
	_ = cmd.Wait()
	if !limit.Stop() {
		rig.Failf("with libdesock the server did not get through a seed in %s; its output is in %s", startLimit, j.harnessLog())
	}
}
