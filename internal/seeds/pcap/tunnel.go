package pcap

import (
	"fmt"
	"math/bits"

	"github.com/gopacket/gopacket/layers"
)

func byIPProtocol(protocol layers.IPProtocol) header {
	switch protocol {
	case layers.IPProtocolTCP:
		return (*packet).tcp
	case layers.IPProtocolUDP:
		return (*packet).udp
	case layers.IPProtocolIPv4, layers.IPProtocolIPv6:
		return (*packet).internet
	case layers.IPProtocolGRE:
		return (*packet).gre
	case layers.IPProtocolMPLSInIP:
		return (*packet).mpls
	}
	return refused(skipOf(fmt.Sprintf("IP protocol %d", protocol), protocol))
}

func (p *packet) gre() header {
	// Each of these flags adds a word: checksum, key, sequence number and PPTP's acknowledgement.
	const optional, sequenced = 0xb080, 0x1000
	flags, kind := p.uint16At(0), p.uint16At(2)
	next := byEtherType(kind)
	if layers.EthernetType(kind) == layers.EthernetTypeERSPAN && flags&sequenced == 0 {
		// ERSPAN's first version has no header of its own.
		next = (*packet).ethernet
	}
	return p.then(4+4*bits.OnesCount16(flags&optional), next)
}

// A tunnel carries packets in UDP datagrams to a port of its own.
type tunnel struct {
	name string
	// open returns the size of the tunnel's header and what follows it, or nil if the datagram carries no packet.
	open func(*packet) (int, header)
}

// tunnelAt returns the zero tunnel for any other port.
func tunnelAt(port uint16) tunnel {
	switch port {
	case 4789, 8472:
		return tunnel{"VXLAN", (*packet).vxlan}
	case 6081:
		return tunnel{"Geneve", (*packet).geneve}
	case 2152:
		return tunnel{"GTP-U", (*packet).gtp}
	}
	return tunnel{}
}

func (p *packet) vxlan() (int, header) {
	const hasNetwork = 0x08
	if p.uint8At(0)&0x7f != hasNetwork {
		return 0, nil
	}
	return 8, (*packet).ethernet
}

func (p *packet) geneve() (int, header) {
	if version := p.uint8At(0) >> 6; version != 0 || p.uint16At(2) < uint16(firstEtherType) {
		return 0, nil
	}
	return 8 + 4*p.uint8At(0), byEtherType(p.uint16At(2))
}

func (p *packet) gtp() (int, header) {
	const version1, userData, optional, extended = 0x30, 0xff, 0x07, 0x04
	flags, size := p.uint8At(0), 8
	if flags&0xf0 != version1 || p.uint8At(1) != userData {
		return 0, nil
	}
	if flags&optional != 0 {
		size += 4
	}
	// An extension starts with its length in words. The byte before it has its type, or 0 if there is none.
	for flags&extended != 0 && p.uint8At(size-1) != 0 && p.uint8At(size) != 0 {
		size += 4 * p.uint8At(size)
	}
	return size, (*packet).internet
}
