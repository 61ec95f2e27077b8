package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/bench/internal/rig"
	"statewalk/schemas"
)

var errStuck = errors.New("the server stays busy")

// A client talks to the only server of its namespaces. Loopback wakes the server before a send returns, so the
// server has dealt with a message once all its threads sleep.
type client struct {
	socket int
	stream bool
	buffer []byte
}

func connect(text string) (*client, error) {
	network, address, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	c := &client{stream: network == "tcp", buffer: make([]byte, 1<<16)}
	kind := unix.SOCK_DGRAM
	if c.stream {
		kind = unix.SOCK_STREAM
	}
	target := &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	for deadline := time.Now().Add(startLimit); time.Now().Before(deadline); yield() {
		if !idle() || !c.stream && !boundUDP(address.Port()) {
			continue
		}
		c.socket, err = unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		if unix.Connect(c.socket, target) == nil {
			return c, nil
		}
		unix.Close(c.socket)
	}
	return nil, fmt.Errorf("nothing waited for a client at %s within %s", text, startLimit)
}

// converse fails with errStuck if the server does not get through a message.
func (c *client) converse(input schemas.Input) {
	if c.stream {
		rig.Check(unix.SetsockoptInt(c.socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
	}
	c.settle()
	for _, message := range input {
		for len(message) > 0 {
			sent, err := unix.SendmsgN(c.socket, message, nil, nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
			if errors.Is(err, unix.EMSGSIZE) {
				break
			}
			c.settle()
			if err != nil {
				// The server has hung up, died or stopped reading.
				return
			}
			message = message[sent:]
		}
	}
	_ = unix.Shutdown(c.socket, unix.SHUT_WR)
	c.settle()
}

// close resets the connection, which leaves the port free for the next server.
func (c *client) close() {
	_ = unix.SetsockoptLinger(c.socket, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	unix.Close(c.socket)
}

// settle wants two quiet looks in a row, since one thread can wake another during a look.
func (c *client) settle() {
	deadline := time.Now().Add(busyLimit)
	for quiet := 0; quiet < 2; {
		if time.Now().After(deadline) {
			rig.Check(errStuck)
		}
		if received, _, _ := unix.Recvfrom(c.socket, c.buffer, unix.MSG_DONTWAIT); received > 0 {
			quiet = 0
		} else if idle() {
			quiet++
		} else {
			quiet = 0
			yield()
		}
	}
}

// yield lets the server have the core. Go's own sleep would last a millisecond.
func yield() {
	_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil)
}

// idle says that no thread of another process is running or waiting for the disk.
func idle() bool {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		if pid, err := strconv.Atoi(process.Name()); err == nil && pid != 1 && rig.PID(pid).Busy() {
			return false
		}
	}
	return true
}

func boundUDP(port uint16) bool {
	for _, table := range []string{"/proc/net/udp", "/proc/net/udp6"} {
		if sockets, _ := os.ReadFile(table); bytes.Contains(sockets, fmt.Appendf(nil, ":%04X ", port)) {
			return true
		}
	}
	return false
}
