package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// agentName is statewalk's second process, whose children are the server.
const agentName = "statewalk-agent"

// watch calls look at each interval, until stop returns.
func watch(interval time.Duration, look func()) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-stopping:
				return
			case <-ticker.C:
				look()
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// children may end while it looks.
func children(pid string) (found []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		found = append(found, strings.Fields(string(data))...)
	}
	return found
}

// findAgents returns the process IDs of statewalk's agents, and those of its other children.
func findAgents(parent int) (agents, others []string) {
	for _, child := range children(fmt.Sprint(parent)) {
		if line, _ := os.ReadFile("/proc/" + child + "/cmdline"); string(line) == agentName+"\x00" {
			agents = append(agents, child)
		} else {
			others = append(others, child)
		}
	}
	return agents, others
}

// findAgent is findAgents for one worker. It returns "" if that has no agent.
func findAgent(parent int) (agent string, others []string) {
	agents, others := findAgents(parent)
	return cmp.Or(agents...), others
}

// cpuSeconds returns a process's own time, and that of the children that it has reaped.
func cpuSeconds(pid string) (own, reaped float64) {
	const firstTime, ticksPerSecond = 11, 100
	data, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	var times [4]float64
	for i := 0; i < len(times) && firstTime+i < len(fields); i++ {
		times[i], _ = strconv.ParseFloat(fields[firstTime+i], 64)
	}
	return (times[0] + times[1]) / ticksPerSecond, (times[2] + times[3]) / ticksPerSecond
}

// treeSeconds is the time of a process and all that it has started.
func treeSeconds(pid string) float64 {
	if pid == "" {
		return 0
	}
	own, reaped := cpuSeconds(pid)
	for _, child := range children(pid) {
		reaped += treeSeconds(child)
	}
	return own + reaped
}

// ownSeconds is 0 if there is no such process.
func ownSeconds(pid int) float64 {
	own, _ := cpuSeconds(fmt.Sprint(pid))
	return own
}
