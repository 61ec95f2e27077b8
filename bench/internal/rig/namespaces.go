package rig

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Isolate has a command start as the first process of new user, network, mount, PID and IPC namespaces, where it
// must call SettleIn. When it ends, the kernel ends all other processes there. It is killed if the thread that
// starts it ends, so the caller must keep that thread with runtime.LockOSThread.
func Isolate(cmd *exec.Cmd) {
	// Root maps many IDs, so that a server can change its user.
	root, ids := os.Getuid() == 0, 1
	if root {
		ids = 1 << 16
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings:                []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: ids}},
		GidMappings:                []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: ids}},
		GidMappingsEnableSetgroups: root,
		Setsid:                     true,
		Pdeathsig:                  syscall.SIGKILL,
	}
}

// SettleIn gives the namespaces of Isolate private mounts, a /proc with their own process IDs, and loopback.
func SettleIn() {
	if os.Getpid() != 1 {
		Failf("this process has no namespaces of its own; only the benchmark itself may start it this way")
	}
	Checkf(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), "making the mounts private")
	Checkf(unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""), "mounting /proc")

	socket := Must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))
	defer unix.Close(socket)
	request := Must(unix.NewIfreq("lo"))
	request.SetUint16(unix.IFF_UP)
	Checkf(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), "raising the loopback interface")
}
