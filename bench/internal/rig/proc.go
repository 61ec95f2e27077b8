package rig

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A PID reads from /proc what a process uses. That may end at any time, and from then on every figure is 0.
type PID int

func (p PID) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p, name) }

func (p PID) read(name string) []byte {
	data, _ := os.ReadFile(p.path(name))
	return data
}

// ofThreads returns the file of that name for each thread.
func (p PID) ofThreads(name string) (files [][]byte) {
	threads, _ := os.ReadDir(p.path("task"))
	for _, thread := range threads {
		files = append(files, p.read(filepath.Join("task", thread.Name(), name)))
	}
	return files
}

// Name is the last element of the path that the process was started as.
func (p PID) Name() string {
	path, _, _ := bytes.Cut(p.read("cmdline"), []byte{0})
	return filepath.Base(string(path))
}

// Children includes those that have ended and are not reaped yet.
func (p PID) Children() (children []PID) {
	for _, list := range p.ofThreads("children") {
		for number := range bytes.FieldsSeq(list) {
			child, _ := strconv.Atoi(string(number))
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

// statFields returns the fields of a stat file from the state on. The name before that may hold any character.
func statFields(stat []byte) []string {
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// Busy reports whether a thread is running or waiting for the disk.
func (p PID) Busy() bool { return slices.ContainsFunc(p.ofThreads("stat"), isBusy) }

func isBusy(stat []byte) bool {
	fields := statFields(stat)
	return len(fields) > 0 && (fields[0] == "R" || fields[0] == "D")
}

// cpuSeconds adds up the first count of these times: the process's own in user and in kernel mode, and the same two of
// the children that it has reaped.
func (p PID) cpuSeconds(count int) (seconds float64) {
	const firstTime, ticksPerSecond = 11, 100
	fields := statFields(p.read("stat"))
	for i := firstTime; i < min(firstTime+count, len(fields)); i++ {
		ticks, _ := strconv.ParseFloat(fields[i], 64)
		seconds += ticks / ticksPerSecond
	}
	return seconds
}

// CPUSeconds is the time that the process itself has used.
func (p PID) CPUSeconds() float64 { return p.cpuSeconds(2) }

// TreeSeconds is the CPU time of the process and of all that it has started.
func (p PID) TreeSeconds() float64 {
	seconds := p.cpuSeconds(4)
	for _, child := range p.Children() {
		seconds += child.TreeSeconds()
	}
	return seconds
}

// Resident is the bytes of memory that the process has now.
func (p PID) Resident() float64 { return p.statusBytes("VmRSS:") }

// PeakResident is the most that Resident has been.
func (p PID) PeakResident() float64 { return p.statusBytes("VmHWM:") }

func (p PID) statusBytes(label string) float64 {
	_, rest, _ := strings.Cut(string(p.read("status")), "\n"+label)
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return 1024 * kibibytes
}

// Descriptors counts the open files.
func (p PID) Descriptors() int {
	open, _ := os.ReadDir(p.path("fd"))
	return len(open)
}
