package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// A PID reads from /proc what a process uses. That may end at any time, and from then on every figure is 0.
type PID int

// read asks the process one thing, and gives the zero value if it is gone.
func read[T any](p PID, ask func(procfs.Proc) (T, error)) (answer T) {
	if process, err := procfs.NewProc(int(p)); err == nil {
		answer, _ = ask(process)
	}
	return answer
}

// Name is the last element of the path that the process was started as.
func (p PID) Name() string { return filepath.Base(append(read(p, procfs.Proc.CmdLine), "")[0]) }

// Children includes those that have ended and are not reaped yet.
func (p PID) Children() (children []PID) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p))
	for _, path := range lists {
		list, _ := os.ReadFile(path)
		for number := range strings.FieldsSeq(string(list)) {
			child, _ := strconv.Atoi(number)
			children = append(children, PID(child))
		}
	}
	return children
}

// Descendants are the children, their children, and so on.
func (p PID) Descendants() (all []PID) {
	for _, child := range p.Children() {
		all = append(append(all, child), child.Descendants()...)
	}
	return all
}

// Busy reports whether a thread is running or waiting for the disk.
func (p PID) Busy() bool {
	threads, _ := procfs.AllThreads(int(p))
	return slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
		stat, _ := thread.Stat()
		return stat.State == "R" || stat.State == "D"
	})
}

// CPUSeconds is the time that the process itself has used.
func (p PID) CPUSeconds() float64 { return read(p, procfs.Proc.Stat).CPUTime() }

// TreeSeconds is the CPU time of the process and of all that it has started.
func (p PID) TreeSeconds() (seconds float64) {
	const ticksPerSecond = 100
	for _, each := range append(p.Descendants(), p) {
		stat := read(each, procfs.Proc.Stat)
		seconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
	}
	return seconds
}

// Resident is the bytes of memory that the process has now.
func (p PID) Resident() float64 { return float64(read(p, procfs.Proc.NewStatus).VmRSS) }

// PeakResident is the most that Resident has been.
func (p PID) PeakResident() float64 { return float64(read(p, procfs.Proc.NewStatus).VmHWM) }

// Descriptors counts the open files.
func (p PID) Descriptors() int { return read(p, procfs.Proc.FileDescriptorsLen) }
