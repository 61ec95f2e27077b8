package sandbox

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A read-only mount lets data through to a FIFO. So a Landlock ruleset allows
// opening a file for writing only below the private mounts and /dev.
//
// Landlock forbids moving a file to another folder unless that is among the rights that it handles.
const handledRights = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REFER

// A ruleset is a descriptor, or noRuleset where the kernel is older than 5.19 or has Landlock turned off.
type ruleset int

const noRuleset ruleset = -1

func newRuleset(writable []string) (ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handledRights}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return noRuleset, nil //nolint:nilerr // The FIFOs that the layout has found are closed all the same.
	}
	for _, path := range writable {
		if err := ruleset(fd).allow(path); err != nil && !errors.Is(err, unix.ENOENT) {
			unix.Close(int(fd))
			return noRuleset, fmt.Errorf("allow writing to %q: %w", path, err)
		}
	}
	return ruleset(fd), nil
}

func (r ruleset) allow(path string) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var status unix.Stat_t
	if err := unix.Fstat(fd, &status); err != nil {
		return err
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: unix.LANDLOCK_ACCESS_FS_WRITE_FILE, Parent_fd: int32(fd)}
	if status.Mode&unix.S_IFMT == unix.S_IFDIR {
		rule.Allowed_access = handledRights
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// enforce binds the calling thread, and the programs that it starts.
func (r ruleset) enforce() error {
	if r == noRuleset {
		return nil
	}
	defer unix.Close(int(r))
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r), 0, 0); errno != 0 {
		return fmt.Errorf("forbid writing to the host's FIFOs: %w", errno)
	}
	return nil
}

// mountFromOtherThread mounts on behalf of the thread that the ruleset binds, which Landlock allows no mount.
// The caller is locked to that thread, so a new goroutine runs on another.
func mountFromOtherThread(source, point, kind string, flags uintptr, options string) error {
	done := make(chan error)
	go func() { done <- unix.Mount(source, point, kind, flags, options) }()
	return <-done
}
