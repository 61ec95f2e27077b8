package main

import "time"

// A cpuTrace is the CPU seconds that a `statewalk fuzz` had used at each look. With it,
// loading and calibrating can be left out afterwards, when the log says how long they took.
type cpuTrace []cpuLook

type cpuLook struct {
	at time.Time
	cost
}

func traceCPU(pid int) (stop func() cpuTrace) {
	var trace cpuTrace
	// A process's time can be read only while it lives, so the last look at each counts.
	seen := map[string]float64{}
	gained := func(process string, seconds float64) float64 {
		gain := max(seconds-seen[process], 0)
		seen[process] += gain
		return gain
	}
	var total cost
	// Looking costs time too, which is free beside one worker and is taken from two.
	stopWatching := watch(250*time.Millisecond, func() {
		total.stages = max(total.stages, ownSeconds(pid))
		agents, others := findAgents(pid)
		for _, agent := range agents {
			total.executor += gained(agent, treeSeconds(agent))
		}
		for _, other := range others {
			own, _ := cpuSeconds(other)
			total.clickhouse += gained(other, own)
		}
		trace = append(trace, cpuLook{time.Now(), total})
	})
	return func() cpuTrace {
		stopWatching()
		return trace
	}
}

func (t cpuTrace) between(from, to time.Time) cost {
	first, last := t.nearest(from), t.nearest(to)
	return cost{last.executor - first.executor, last.stages - first.stages, last.clickhouse - first.clickhouse}
}

func (t cpuTrace) nearest(at time.Time) (best cpuLook) {
	for _, look := range t {
		if look.at.Sub(at).Abs() < best.at.Sub(at).Abs() {
			best = look
		}
	}
	return best
}
