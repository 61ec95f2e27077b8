package pcap

import (
	"net/netip"
	"time"
)

// replyDelay is how long a client waits for a reply from another socket than it asked.
const replyDelay = 10 * time.Second

// A route is the flow that the datagrams from one socket to another belong to, and their side in it.
type route struct {
	flow *flow
	side int
}

// routeOf opens a flow for a datagram that is part of none.
func (t *traffic) routeOf(from, to netip.AddrPort, seen sighting) route {
	r, known := t.routes[[2]netip.AddrPort{from, to}]
	if !known {
		r = route{t.askedBy(from, to, seen), 1}
		if r.flow == nil {
			r = route{t.open(UDP, from, to, seen), 0}
		} else {
			t.memory -= flowCost
		}
		t.routes[[2]netip.AddrPort{to, from}] = route{r.flow, 1 - r.side}
		t.routes[[2]netip.AddrPort{from, to}] = r
	}
	if f := r.flow; r.side == 0 && (!f.spoke[1] || isGroup(f.ends[1].Addr())) {
		f.asked = seen.time
		t.waiting[f.ends[0]] = f
		if isGroup(f.ends[1].Addr()) {
			t.waiting[anyHost(f.ends[0])] = f
		}
	}
	return r
}

func anyHost(socket netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(netip.Addr{}, socket.Port())
}

// askedBy returns the flow that a datagram answers although its sockets are others, or nil.
func (t *traffic) askedBy(from, to netip.AddrPort, seen sighting) *flow {
	for _, f := range []*flow{t.waiting[to], t.waiting[anyHost(to)]} {
		if f != nil && seen.time.Sub(f.asked).Abs() <= replyDelay && f.isAnsweredBy(from, to) {
			return f
		}
	}
	return nil
}

// isAnsweredBy is for a datagram to the port that the flow's first one came from.
func (f *flow) isAnsweredBy(from, to netip.AddrPort) bool {
	asker, asked := f.ends[0], f.ends[1]
	samePort, byClient := from.Port() == asked.Port(), portClass(asker.Port()) > portClass(asked.Port())
	switch {
	case from.Addr().IsUnspecified():
		return false
	case to != asker:
		// A client that has no address yet, as in DHCP, is answered at its new one or by broadcast.
		return samePort && from.Port() != to.Port() && (asker.Addr().IsUnspecified() || isGroup(to.Addr()))
	case isGroup(asked.Addr()):
		return samePort || byClient
	}
	// A server may answer from another of its addresses, or from a new port as in TFTP.
	return byClient && !f.spoke[1] && (samePort || from.Addr() == asked.Addr())
}
