package agent

import (
	"net/netip"
	"os"
	"slices"
	"time"
)

// A launcher is a program without the runtime that listens in the server's place, and may
// run the server when a client turns up, as systemd-socket-activate and inetd do.
type launcher struct {
	tried []Address
	// client is the one that was sent last, or nil.
	client *socket
}

// wake sends a client that says nothing to the next socket that has had none, and reports whether
// there was one. If the server inherits that socket, the runtime takes the client out of its queue.
func (l *launcher) wake(s *server) bool {
	for _, address := range s.listening(os.Getpid()) {
		if address.hasPort() {
			address.At = netip.AddrPortFrom(Reachable(address.At.Addr()), address.At.Port())
		}
		if slices.Contains(l.tried, address) || address.hasPort() && !address.At.Addr().IsLoopback() {
			continue
		}
		l.tried = append(l.tried, address)
		l.close()
		client, err := s.dial(address, 0, time.Second)
		// The real client may go to another file.
		s.forgetSocketFile()
		if err != nil {
			continue
		}
		if client.udp {
			client.send([]byte{0})
		} else {
			client.hangUp()
		}
		l.client = client
		return true
	}
	return false
}

func (l *launcher) close() {
	if l.client != nil {
		l.client.close()
		l.client = nil
	}
}
