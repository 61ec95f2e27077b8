package agent

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestSystemCallsAreNamed(t *testing.T) {
	for number, want := range map[int]string{
		unix.SYS_READ: "read", unix.SYS_MOUNT: "mount", unix.SYS_RSEQ: "rseq", unix.SYS_PIDFD_SEND_SIGNAL: "pidfd_send_signal",
		unix.SYS_MSEAL: "mseal", 400: "400", 1 << 30: "1073741824", -2: "-2",
	} {
		if got := callName(number); got != want {
			t.Errorf("call %d is named %s, want %s", number, got, want)
		}
	}
}
