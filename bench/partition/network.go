package main

import (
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

func newNetwork() (n network) {
	// Each network namespace has this setting for itself.
	rig.Check(os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	for h := range hostCount {
		n[h] = newNamespace()
		n.wire(h)
	}
	return n
}

func newNamespace() *os.File {
	back := borrowThread()
	defer back()
	rig.Checkf(unix.Unshare(unix.CLONE_NEWNET), "making a host")
	return rig.Must(os.Open(threadNamespace))
}

func (n network) wire(h host) {
	ip(fmt.Sprintf("link add name to-%v type veth peer name eth0 netns /proc/%d/fd/%d", h, os.Getpid(), n[h].Fd()),
		fmt.Sprintf("address add %s/24 dev to-%v", h.router(), h),
		fmt.Sprintf("link set dev to-%v up", h))
	n.on(h, func() {
		ip("link set dev lo up", "address add "+h.address()+"/24 dev eth0", "link set dev eth0 up", "route add 10.77.0.0/16 via "+h.router())
	})
}

// on calls do in a host's namespace, so the processes that it starts run on that host.
func (n network) on(h host, do func()) {
	back := borrowThread()
	defer back()
	rig.Checkf(unix.Setns(int(n[h].Fd()), unix.CLONE_NEWNET), "entering host %v", h)
	do()
}

// output runs a command on a host, to its end.
func (n network) output(h host, cmd *exec.Cmd) (out []byte) {
	n.on(h, func() { out = rig.Must(rig.Output(cmd)) })
	return out
}

// borrowThread lets the caller move its thread to another network namespace, until it calls back.
func borrowThread() (back func()) {
	runtime.LockOSThread()
	home := rig.Must(os.Open(threadNamespace))
	return func() {
		defer home.Close()
		rig.Check(unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
		runtime.UnlockOSThread()
	}
}

// cut has the router drop packets. Unlike a link that is down or a missing route, a black hole tells the sender nothing.
func cut(links []link) { ip(blackHoles("add", links)...) }

func heal(links []link) { ip(blackHoles("delete", links)...) }

func blackHoles(verb string, links []link) (commands []string) {
	for _, l := range links {
		for i := range l {
			commands = append(commands, fmt.Sprintf("rule %s from %s to %s blackhole", verb, l[i].address(), l[1-i].address()))
		}
	}
	return commands
}

func ip(commands ...string) {
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	rig.Checkf(rig.Run(cmd), "%s", strings.Join(commands, "; "))
}
