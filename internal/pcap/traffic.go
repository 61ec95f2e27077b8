package pcap

import (
	"encoding/binary"
	"hash/maphash"
	"net/netip"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// maxMemory bounds what is held of one capture.
const maxMemory = 256 << 20

// What the bookkeeping takes, roughly, on top of the payload.
const flowCost, packetCost, fragmentCost = 1024, 96, 256

// A budget is the memory that is left.
type budget int

func (b *budget) spend(n int) { *b -= budget(n) }

// A sighting says when and where a packet was captured.
type sighting struct {
	// number counts the capture's packets from 1.
	number int
	time   time.Time
	// vantage is a hash of the interface and the link's header.
	vantage uint64
}

// A flow is a TCP connection, or the datagrams between two UDP sockets.
type flow struct {
	protocol Protocol
	// ends has the sender of the first packet first. An index into it is a side.
	ends [2]netip.AddrPort
	// client is a side. It is a guess, unless a handshake was seen.
	client    int
	handshake bool
	// first and last are numbers of packets.
	first, last int
	// spoke tells the sides that sent any payload.
	spoke [2]bool
	// keep tells the sides whose payload may be needed.
	keep [2]bool

	streams [2]stream
	closed  bool
	// previous is the connection that had these ends before.
	previous *flow

	datagrams [2][]datagram
}

func (f *flow) side(from netip.AddrPort) int {
	if from == f.ends[0] {
		return 0
	}
	return 1
}

func (f *flow) server() netip.AddrPort { return f.ends[1-f.client] }

func (f *flow) service() Service { return Service{f.protocol, f.server().Port()} }

type flowKey struct {
	protocol  Protocol
	low, high netip.AddrPort
}

func keyOf(protocol Protocol, a, b netip.AddrPort) flowKey {
	if a.Compare(b) > 0 {
		a, b = b, a
	}
	return flowKey{protocol, a, b}
}

// traffic sorts a capture's frames into flows.
type traffic struct {
	// only is the service whose payload is kept. The zero value keeps that of all.
	only      Service
	memory    budget
	seed      maphash.Seed
	fragments defragmenter
	// flows is in order of their first packets, and latest has the last for each pair of ends.
	flows  []*flow
	latest map[flowKey]*flow

	packets int
	// clipped counts the frames that the snap length cut.
	clipped int
	// foreign counts the frames of a link type that is not supported, such as foreignLink.
	foreign     int
	foreignLink layers.LinkType
}

func newTraffic(only Service, memory budget) *traffic {
	t := &traffic{only: only, memory: memory, seed: maphash.MakeSeed(), latest: map[flowKey]*flow{}}
	t.fragments = defragmenter{memory: &t.memory, pending: map[fragmentKey]*partial{}}
	return t
}

func (t *traffic) add(f frame) {
	t.packets++
	if f.missing > 0 {
		t.clipped++
	}
	data, known := stripLink(f.link, f.data)
	if !known {
		t.foreign, t.foreignLink = t.foreign+1, f.link
		return
	}
	seen := sighting{t.packets, f.time, maphash.Bytes(t.seed, f.data[:len(f.data)-len(data)]) + uint64(f.iface)}
	p, ok := decodeIP(data, f.missing)
	if ok && p.isFragment() {
		p, ok = t.fragments.add(p, seen)
	}
	if !ok {
		return
	}
	switch p.protocol {
	case layers.IPProtocolTCP:
		t.addTCP(p, seen)
	case layers.IPProtocolUDP:
		t.addUDP(p, seen)
	}
}

func (t *traffic) addTCP(p ipPacket, seen sighting) {
	var header layers.TCP
	if header.DecodeFromBytes(p.payload, gopacket.NilDecodeFeedback) != nil {
		return
	}
	from, to := netip.AddrPortFrom(p.from, uint16(header.SrcPort)), netip.AddrPortFrom(p.to, uint16(header.DstPort))
	f := t.latest[keyOf(TCP, from, to)]
	if f != nil && f.previous != nil && !header.SYN && !f.fits(from, &header) && f.previous.fits(from, &header) {
		f = f.previous
	} else if f == nil || f.isOver(from, &header) {
		previous := f
		f = t.open(TCP, from, to, seen)
		f.previous = previous
	}
	f.last = seen.number
	t.memory.spend(f.addSegment(f.side(from), &header, p.size-len(header.Contents)))
}

func (t *traffic) addUDP(p ipPacket, seen sighting) {
	const headerSize = 8
	var header layers.UDP
	if header.DecodeFromBytes(p.payload, gopacket.NilDecodeFeedback) != nil {
		return
	}
	size := p.size - headerSize
	if length := int(binary.BigEndian.Uint16(p.payload[4:])); length >= headerSize {
		size = length - headerSize
	}
	if size <= 0 {
		return
	}
	from, to := netip.AddrPortFrom(p.from, uint16(header.SrcPort)), netip.AddrPortFrom(p.to, uint16(header.DstPort))
	f := t.latest[keyOf(UDP, from, to)]
	if f == nil {
		f = t.open(UDP, from, to, seen)
	}
	f.last = seen.number
	t.memory.spend(f.addDatagram(f.side(from), datagram{sighting: seen, id: p.id, data: header.Payload, size: size}))
}

func (t *traffic) open(protocol Protocol, from, to netip.AddrPort, seen sighting) *flow {
	f := &flow{protocol: protocol, ends: [2]netip.AddrPort{from, to}, first: seen.number}
	f.keep = [2]bool{t.only.covers(Service{protocol, to.Port()}), t.only.covers(Service{protocol, from.Port()})}
	t.flows, t.latest[keyOf(protocol, from, to)] = append(t.flows, f), f
	t.memory.spend(flowCost)
	return f
}
