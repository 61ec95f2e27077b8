package agent

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// maxDatagram is the most that UDP over IPv4 carries. Longer messages are cut.
const maxDatagram = 65507

// A socket is the client's end of the conversation. It never blocks.
type socket struct {
	fd  int
	udp bool
	// unsent is the rest of a message for which the server had no room yet.
	unsent []byte
	// sent is in the units of contract.Live.Received, and received in bytes.
	sent, received uint64
	reply          []byte
	hungUp, closed bool
	buffer         []byte
}

func sockaddr(address Address, port uint16) (family int, at unix.Sockaddr) {
	if ip := address.At.Addr(); ip.Is6() {
		return unix.AF_INET6, &unix.SockaddrInet6{Addr: ip.As16(), Port: int(port)}
	}
	return unix.AF_INET, &unix.SockaddrInet4{Addr: address.At.Addr().As4(), Port: int(port)}
}

func socketType(address Address) int {
	if address.UDP {
		return unix.SOCK_DGRAM
	}
	return unix.SOCK_STREAM
}

// dial connects from the given port, or from any if it is 0.
func dial(address Address, from uint16, buffer []byte) (*socket, error) {
	family, remote := sockaddr(address, address.At.Port())
	fd, err := unix.Socket(family, socketType(address)|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("creating a socket for %s: %w", address, err)
	}
	if !address.UDP {
		err = errors.Join(
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
			// Closing resets the connection, which leaves nothing behind in the kernel.
			unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
			unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 1}))
	}
	if _, local := sockaddr(address, from); err == nil && from != 0 {
		err = unix.Bind(fd, local)
	}
	if err == nil {
		for err = unix.Connect(fd, remote); errors.Is(err, unix.EINTR); {
			err = unix.Connect(fd, remote)
		}
	}
	// The server may accept and drop the connection before connect has returned.
	dropped := errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
	if err != nil && !dropped && !errors.Is(err, unix.EISCONN) {
		unix.Close(fd)
		return nil, fmt.Errorf("connecting to %s: %w", address, err)
	}
	return &socket{fd: fd, udp: address.UDP, closed: dropped, buffer: buffer}, nil
}

func (s *socket) send(message []byte) {
	if !s.udp {
		s.unsent, s.sent = message, s.sent+uint64(len(message))
		s.flush()
		return
	}
	s.sent++
	_, err := unix.SendmsgN(s.fd, message[:min(len(message), maxDatagram)], nil, nil, unix.MSG_DONTWAIT)
	s.closed = s.closed || err != nil
}

// flush sends what there is room for, and reports whether there was any.
func (s *socket) flush() bool {
	if len(s.unsent) == 0 {
		return false
	}
	n, err := unix.SendmsgN(s.fd, s.unsent, nil, nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		s.unsent, s.closed = nil, true
	}
	if err != nil {
		return false
	}
	s.unsent = s.unsent[n:]
	return true
}

// drain takes what has arrived, up to a bound, and returns how much that was.
func (s *socket) drain() int {
	const bound = 4 << 20
	total := 0
	for total < bound {
		n, _, err := unix.Recvfrom(s.fd, s.buffer, unix.MSG_DONTWAIT)
		if err != nil || n == 0 && !s.udp {
			s.closed = s.closed || !errors.Is(err, unix.EAGAIN)
			break
		}
		s.reply = append(s.reply, s.buffer[:min(n, MaxReply-len(s.reply))]...)
		s.received += uint64(n)
		total += max(n, 1)
	}
	return total
}

// acknowledge releases bytes that the server's kernel holds back for want of an acknowledgement.
func (s *socket) acknowledge() { _ = unix.SetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) }

// hangUp tells the server that no more will come.
func (s *socket) hangUp() {
	_ = unix.Shutdown(s.fd, unix.SHUT_WR)
	// The end of the stream is one more thing for the server to take, and one that it never counts.
	s.sent++
	s.hungUp = true
}

func (s *socket) close() { unix.Close(s.fd) }
