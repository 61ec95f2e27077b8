package main

import (
	"time"

	"statewalk/bench/internal/rig"
)

// agentName is that of the process that each worker of statewalk starts, and whose children are the server.
const agentName = "statewalk-agent"

// A cost is CPU seconds, of a run or for each of its executions.
type cost struct {
	// executor is the agents and the servers. stages is the main process, which has
	// JetStream, all stages and the executor's own loop.
	executor, stages, clickhouse float64
}

func (c cost) all() float64 { return c.executor + c.stages + c.clickhouse }

// A cpuTrace is the CPU seconds that a `statewalk fuzz` had used at each look. With it,
// loading and calibrating can be left out afterwards, when the log says how long they took.
type cpuTrace struct {
	total cost
	looks []cpuLook
	// seen has the most that was read for each child, since a process's time can be read only while it lives.
	seen map[rig.PID]float64
}

type cpuLook struct {
	at time.Time
	cost
}

func (t *cpuTrace) watch(interval time.Duration) rig.Watch {
	t.seen = map[rig.PID]float64{}
	gained := func(child rig.PID, seconds float64) float64 {
		gain := max(seconds-t.seen[child], 0)
		t.seen[child] += gain
		return gain
	}
	return rig.Watch{Interval: interval, Look: func(fuzzer rig.PID) {
		t.total.stages = max(t.total.stages, fuzzer.CPUSeconds())
		for _, child := range fuzzer.Children() {
			if child.Name() == agentName {
				t.total.executor += gained(child, child.TreeSeconds())
			} else {
				t.total.clickhouse += gained(child, child.CPUSeconds())
			}
		}
		t.looks = append(t.looks, cpuLook{time.Now(), t.total})
	}}
}

func (t *cpuTrace) between(from, to time.Time) cost {
	first, last := t.nearest(from), t.nearest(to)
	return cost{last.executor - first.executor, last.stages - first.stages, last.clickhouse - first.clickhouse}
}

func (t *cpuTrace) nearest(at time.Time) (best cpuLook) {
	for _, look := range t.looks {
		if look.at.Sub(at).Abs() < best.at.Sub(at).Abs() {
			best = look
		}
	}
	return best
}
