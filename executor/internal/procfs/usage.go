package procfs

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// Resident returns how many bytes a process has in RAM, those of its program and libraries too.
func (r *Reader) Resident(pid int) int64 {
	var size, resident int64
	_, _ = fmt.Sscan(string(r.read(fmt.Sprintf("/proc/%d/statm", pid))), &size, &resident)
	return resident * int64(os.Getpagesize())
}

// A Use is how many bytes of a mapping are in RAM, and how many of those no file or other process has.
type Use struct {
	Mapping
	Resident, Anonymous int64
}

// Usage returns the use of each mapping. It is slow, since the kernel goes through all pages of the process.
func Usage(pid int) (uses []Use) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	for line := range bytes.Lines(text) {
		fields := bytes.Fields(line)
		if len(fields) < 2 {
			continue
		}
		kibibytes, _ := strconv.ParseInt(string(fields[1]), 10, 64)
		switch name, isFigure := bytes.CutSuffix(fields[0], []byte(":")); {
		case !isFigure && len(fields) >= mappingFields:
			uses = append(uses, Use{Mapping: parseMapping(fields)})
		case len(uses) == 0:
		case string(name) == "Rss":
			uses[len(uses)-1].Resident = kibibytes << 10
		case string(name) == "Anonymous":
			uses[len(uses)-1].Anonymous = kibibytes << 10
		}
	}
	return uses
}

// OpenOn returns how many bytes are stored in each file of a device that a process has open.
func (r *Reader) OpenOn(pid int, device uint64) map[File]int64 {
	const blockSize = 512
	sizes := map[File]int64{}
	for _, status := range r.descriptors(pid) {
		if status.Dev == device {
			sizes[File{device, status.Ino}] = status.Blocks * blockSize
		}
	}
	return sizes
}

// LastPID returns the ID that the newest thread or process got in the caller's PID namespace.
func (r *Reader) LastPID() int {
	text := bytes.TrimSpace(r.read("/proc/loadavg"))
	last, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return last
}
