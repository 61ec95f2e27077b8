package agent

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/procfs"
)

// refuseIOUring makes io_uring_setup fail as on a kernel without it, for all that the calling thread
// starts from now on. A ring moves bytes unseen by the interposers, cannot be copied by a fork, and keeps
// its sockets open for a while after its process has ended. liburing makes its system calls without
// libc, so only the kernel can refuse them.
func refuseIOUring() {
	filter := []unix.SockFilter{
		// The call's number comes first in the data, and is the same in 32-bit programs.
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_IO_URING_SETUP, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Where filters cannot be had, every server without io_uring still works.
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	// Without the flag, kernels before 5.16 would slow a filtered process by switching speculation off.
	_, _, _ = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
}

// hasIOUring reports whether one of the server's processes has a ring.
func (s *server) hasIOUring() bool {
	return slices.ContainsFunc(s.procfs.Descendants(os.Getpid()), func(t procfs.Thread) bool {
		return t.TID == t.PID && slices.ContainsFunc(procfs.Maps(t), func(m procfs.Mapping) bool { return m.Name == "anon_inode:[io_uring]" })
	})
}
