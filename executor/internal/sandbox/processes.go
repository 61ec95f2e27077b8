package sandbox

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// MaxPID is the most threads and processes that a sandbox can hold, where the kernel can see to that.
const MaxPID = 4096

// limitProcesses is the last resort against a fork bomb, which may leave its supervisor no time to run.
// A container may not let either limit be set.
func limitProcesses() {
	// It does not hold for root. Before, it counted all of the user's processes.
	if kernelAtLeast(5, 14) {
		_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: MaxPID, Max: MaxPID})
	}
	// Before, this was one setting for the whole machine, which root would change.
	if kernelAtLeast(6, 14) {
		_ = os.WriteFile("/proc/sys/kernel/pid_max", []byte(strconv.Itoa(MaxPID)), 0)
	}
}

func kernelAtLeast(major, minor int) bool {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	return releaseAtLeast(unix.ByteSliceToString(name.Release[:]), major, minor)
}

func releaseAtLeast(release string, major, minor int) bool {
	var first, second int
	_, err := fmt.Sscanf(release, "%d.%d", &first, &second)
	return err == nil && (first > major || first == major && second >= minor)
}
