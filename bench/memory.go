package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// agentName is statewalk's second process, whose children are the server.
const agentName = "statewalk-agent"

// samples are resident bytes, one a second.
type samples []float64

// sampleMemory watches a statewalk process and its agent until stop is called.
// Seconds without an agent are before or after the campaign, and are left out.
func sampleMemory(pid int) (stop func() samples) {
	done, result := make(chan struct{}), make(chan samples)
	go func() {
		var taken samples
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				result <- taken
				return
			case <-ticker.C:
				if own, agent := resident(fmt.Sprint(pid)), resident(findAgent(pid)); own > 0 && agent > 0 {
					taken = append(taken, own+agent)
				}
			}
		}
	}()
	return func() samples {
		close(done)
		return <-result
	}
}

// findAgent returns the agent's process ID, or "". Processes may end while it looks.
func findAgent(parent int) string {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if line, _ := os.ReadFile("/proc/" + child + "/cmdline"); bytes.Equal(line, []byte(agentName+"\x00")) {
				return child
			}
		}
	}
	return ""
}

// resident is 0 if there is no such process.
func resident(pid string) float64 {
	data, _ := os.ReadFile("/proc/" + pid + "/statm")
	var size, pages int
	if _, err := fmt.Sscan(string(data), &size, &pages); err != nil {
		return 0
	}
	return float64(pages * os.Getpagesize())
}

func (s samples) peak() string {
	if len(s) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f MB", slices.Max(s)/1e6)
}

// growth compares the last tenth of the run with the tenth around its middle.
// Means over a tenth even out the garbage collector's rise and fall.
func (s samples) growth() string {
	if len(s) < 2 {
		return "-"
	}
	tenth := max(len(s)/10, 1)
	middle := (len(s) - tenth) / 2
	return fmt.Sprintf("%+.1f%%", 100*(s[len(s)-tenth:].sum()/s[middle:middle+tenth].sum()-1))
}

func (s samples) sum() (sum float64) {
	for _, sample := range s {
		sum += sample
	}
	return sum
}
