package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"statewalk/bench/internal/rig"
)

// A host is a network namespace with one veth pair, to this process's. That
// routes between the hosts, reaches them all in any partition, and has no other link.
type host int

const (
	hostA host = iota
	hostB
	hostC
	hostCount
)

func (h host) String() string { return string(rune('a' + h)) }

func (h host) address() string { return fmt.Sprintf("10.77.%d.2", h) }

func (h host) router() string { return fmt.Sprintf("10.77.%d.1", h) }

// A link is the path between two hosts, in both directions.
type link [2]host

// links returns those of the host to the others.
func (h host) links() []link { return []link{{h, (h + 1) % hostCount}, {h, (h + 2) % hostCount}} }

// A network holds the namespace of each host.
type network [hostCount]*os.File

const threadNamespace = "/proc/thread-self/ns/net"

func newNetwork() (n network, err error) {
	// Each network namespace has this setting for itself.
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0); err != nil {
		return n, err
	}
	for h := range hostCount {
		n[h], err = newNamespace()
		if err == nil {
			err = n.wire(h)
		}
		if err != nil {
			return n, fmt.Errorf("make host %v: %w", h, err)
		}
	}
	return n, nil
}

func newNamespace() (namespace *os.File, err error) {
	err = andBack(func() (err error) {
		err = unix.Unshare(unix.CLONE_NEWNET)
		if err == nil {
			namespace, err = os.Open(threadNamespace)
		}
		return err
	})
	return namespace, err
}

func (n network) wire(h host) error {
	err := ip(
		fmt.Sprintf("link add name to-%v type veth peer name eth0 netns /proc/%d/fd/%d", h, os.Getpid(), n[h].Fd()),
		fmt.Sprintf("address add %s/24 dev to-%v", h.router(), h),
		fmt.Sprintf("link set dev to-%v up", h))
	if err != nil {
		return err
	}
	return n.on(h, func() error {
		return ip("link set dev lo up", "address add "+h.address()+"/24 dev eth0", "link set dev eth0 up", "route add 10.77.0.0/16 via "+h.router())
	})
}

// on calls do in a host's namespace, so the processes that it starts run on that host.
func (n network) on(h host, do func() error) error {
	return andBack(func() error {
		if err := unix.Setns(int(n[h].Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("enter host %v: %w", h, err)
		}
		return do()
	})
}

// output runs a command on a host, to its end.
func (n network) output(h host, cmd *exec.Cmd) (out []byte, err error) {
	err = n.on(h, func() (err error) {
		out, err = rig.Output(cmd)
		return err
	})
	return out, err
}

// andBack lets do move its thread to another network namespace, and moves the thread back afterwards.
func andBack(do func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	return errors.Join(do(), unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
}

// cut has the router drop packets. Unlike a link that is down or a missing route, a black hole tells the sender nothing.
func cut(links []link) error { return ip(blackHoles("add", links)...) }

func heal(links []link) error { return ip(blackHoles("delete", links)...) }

func blackHoles(verb string, links []link) (commands []string) {
	for _, l := range links {
		for i := range l {
			commands = append(commands, fmt.Sprintf("rule %s from %s to %s blackhole", verb, l[i].address(), l[1-i].address()))
		}
	}
	return commands
}

func ip(commands ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if err := rig.Run(cmd); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(commands, "; "), err)
	}
	return nil
}
