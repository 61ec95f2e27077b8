package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// samples are resident bytes, one a second.
type samples []float64

// sampleMemory watches a statewalk process with its agent, and apart from those its
// ClickHouse server. Seconds without an agent are before or after the campaign, and are left out.
func sampleMemory(pid int) (stop func() (own, archive samples)) {
	var own, archive samples
	stopWatching := watch(time.Second, func() {
		agent, others := findAgent(pid)
		if main, agent := resident(fmt.Sprint(pid)), resident(agent); main > 0 && agent > 0 {
			own = append(own, main+agent)
			for _, server := range others {
				archive = append(archive, resident(server))
			}
		}
	})
	return func() (samples, samples) {
		stopWatching()
		return own, archive
	}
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

// peakResident is the most that a living process has had, or 0.
func peakResident(pid int) float64 {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(data), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return 1024 * kibibytes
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
