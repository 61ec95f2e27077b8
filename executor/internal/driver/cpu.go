package driver

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// claimCPU picks a processor for the server and its client to share, or -1.
// They take turns, and waking an idle processor costs more than the turn does.
// It avoids those that another statewalk has claimed or another process is tied to.
func claimCPU() (cpu int, release func()) {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || allowed.Count() < 2 {
		return -1, func() {}
	}
	taken := pinnedCPUs()
	const maxCPUs = 1024
	for cpu := maxCPUs - 1; cpu >= 0; cpu-- {
		if !allowed.IsSet(cpu) || taken[cpu] {
			continue
		}
		// The name of an abstract socket is a lock that ends with its process.
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			break
		}
		if unix.Bind(fd, &unix.SockaddrUnix{Name: fmt.Sprintf("@statewalk-cpu-%d", cpu)}) == nil {
			return cpu, sync.OnceFunc(func() { unix.Close(fd) })
		}
		unix.Close(fd)
	}
	return -1, func() {}
}

// pinnedCPUs lists the processors to which a user process is confined.
func pinnedCPUs() map[int]bool {
	taken := map[int]bool{}
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		status, _ := os.ReadFile(path)
		_, list, _ := bytes.Cut(status, []byte("\nCpus_allowed_list:\t"))
		list, _, _ = bytes.Cut(list, []byte("\n"))
		if cpu, err := strconv.Atoi(string(list)); err == nil && bytes.Contains(status, []byte("\nVmSize:")) {
			taken[cpu] = true
		}
	}
	return taken
}
