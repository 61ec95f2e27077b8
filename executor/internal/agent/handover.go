package agent

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"statewalk/runtime/contract"
)

// offerDescriptors hands the runtime's descriptors to a server whose launcher has closed them, as
// systemd-socket-activate and Python's subprocess do. Programs that start from now on know where to ask.
func (s *server) offerDescriptors() error {
	listener, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	// Without a name, the kernel picks an abstract one of five hexadecimal digits.
	if err := errors.Join(unix.Bind(listener, &unix.SockaddrUnix{}), unix.Listen(listener, unix.SOMAXCONN)); err != nil {
		return err
	}
	bound, err := unix.Getsockname(listener)
	if err != nil {
		return err
	}
	name, err := strconv.ParseUint(bound.(*unix.SockaddrUnix).Name[1:], 16, 32)
	if err != nil {
		return err
	}
	go handOver(listener, unix.UnixRights(s.sharedFD, s.output.write), s.box != nil)
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	// A lower hard limit leaves a number that the runtime ignores.
	limit.Cur = min(contract.HandoverMark+name, limit.Max)
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// handOver serves for as long as the agent runs. Without a private network, other users can connect too.
func handOver(listener int, rights []byte, private bool) {
	for {
		fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			// Those who ask are then refused, and don't wait.
			unix.Close(listener)
			return
		}
		peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		if private || err == nil && int(peer.Uid) == os.Geteuid() {
			_ = unix.Sendmsg(fd, []byte{0}, rights, nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
		}
		unix.Close(fd)
	}
}
