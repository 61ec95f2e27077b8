package pcap

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/gopacket/gopacket/layers"
)

// Raw IP as some systems number it in their files.
const linkRawBSD, linkRawOpenBSD layers.LinkType = 12, 14

const (
	// etherTypeOldQinQ is what switches used for an outer VLAN tag before 802.1ad.
	etherTypeOldQinQ layers.EthernetType = 0x9100
	etherTypeERSPAN3 layers.EthernetType = 0x22eb
	// Numbers below firstEtherType are lengths, and an LLC header follows them.
	firstEtherType layers.EthernetType = 0x0600
)

// A skip is the reason why a packet is left out. It completes "left out 3 packets".
type skip string

const skipDamaged skip = "with a header that is damaged or cut short"

// skipOf names a protocol by its number, and by what gopacket calls it, if anything.
func skipOf(number string, name fmt.Stringer) skip {
	if strings.HasPrefix(name.String(), "Unknown") {
		return skip("of " + number)
	}
	return skip(fmt.Sprintf("of %s (%s)", number, name))
}

// A header takes one header off the packet. It returns the one that follows, or
// nil if the packet is done with: its payload is in a flow, or it is left out.
type header func(*packet) header

// A packet is a frame whose headers are being taken off.
type packet struct {
	traffic *traffic
	// data is what is left, and missing is how much of it the snap length cut off.
	data    []byte
	missing int
	seen    sighting
	// ip is the innermost IP header so far.
	ip ipPacket
}

// leaveOut counts the packet, and ends the work on it.
func (p *packet) leaveOut(why skip) header {
	p.traffic.skipped[why]++
	return nil
}

// then drops size bytes before the next header.
func (p *packet) then(size int, next header) header {
	if size > len(p.data) {
		return p.leaveOut(skipDamaged)
	}
	p.data = p.data[size:]
	return next
}

// uint8At is 0 beyond the end, where then refuses the header.
func (p *packet) uint8At(at int) int {
	if at >= len(p.data) {
		return 0
	}
	return int(p.data[at])
}

func (p *packet) uint16At(at int) uint16 {
	if at+2 > len(p.data) {
		return 0
	}
	return binary.BigEndian.Uint16(p.data[at:])
}

func refused(why skip) header { return func(p *packet) header { return p.leaveOut(why) } }

func byLinkType(link layers.LinkType) header {
	switch link {
	case layers.LinkTypeEthernet:
		return (*packet).ethernet
	case layers.LinkTypeLinuxSLL:
		return func(p *packet) header { return p.link(14, 16) }
	case layers.LinkTypeLinuxSLL2:
		return func(p *packet) header { return p.link(0, 20) }
	case layers.LinkTypeC_HDLC:
		return func(p *packet) header { return p.link(2, 4) }
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		// The address family's number and byte order vary by system; the IP header tells as much.
		return func(p *packet) header { return p.then(4, (*packet).internet) }
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6, linkRawBSD, linkRawOpenBSD:
		return (*packet).internet
	case layers.LinkTypePPP, layers.LinkTypePPP_HDLC:
		return (*packet).ppp
	case layers.LinkTypePPPEthernet:
		return (*packet).pppoe
	}
	return refused(skipOf(fmt.Sprintf("link type %d", link), link))
}

func byEtherType(number uint16) header {
	kind := layers.EthernetType(number)
	switch kind {
	case layers.EthernetTypeIPv4, layers.EthernetTypeIPv6:
		return (*packet).internet
	case layers.EthernetTypeDot1Q, layers.EthernetTypeQinQ, etherTypeOldQinQ:
		return func(p *packet) header { return p.link(2, 4) }
	case layers.EthernetTypeMPLSUnicast, layers.EthernetTypeMPLSMulticast:
		return (*packet).mpls
	case layers.EthernetTypePPPoESession:
		return (*packet).pppoe
	case layers.EthernetTypePPP:
		return (*packet).ppp
	case layers.EthernetTypeTransparentEthernetBridging:
		return (*packet).ethernet
	case layers.EthernetTypeERSPAN:
		return func(p *packet) header { return p.then(8, (*packet).ethernet) }
	case etherTypeERSPAN3:
		return func(p *packet) header { return p.then(12+8*(p.uint8At(11)&1), (*packet).ethernet) }
	}
	if kind < firstEtherType {
		return refused("of LLC")
	}
	return refused(skipOf(fmt.Sprintf("EtherType %#04x", number), kind))
}

func (p *packet) ethernet() header { return p.link(12, 14) }

// link takes off a header that has an EtherType at typeAt. Only such headers count towards
// the vantage. The others, such as those of tunnels, can differ from packet to packet in one place.
func (p *packet) link(typeAt, size int) header {
	p.seen.vantage += maphash.Bytes(p.traffic.seed, p.data[:min(size, len(p.data))])
	return p.then(size, byEtherType(p.uint16At(typeAt)))
}

// mpls takes off one label. Nothing names what follows the last, so its first four bits have to tell.
func (p *packet) mpls() header {
	const size = 4
	switch isLast, version := p.uint8At(2)&1 != 0, p.uint8At(size)>>4; {
	case !isLast:
		return p.then(size, (*packet).mpls)
	case version == 4 || version == 6:
		return p.then(size, (*packet).internet)
	case version == 0:
		// This is the control word of a pseudowire.
		return p.then(size+4, (*packet).ethernet)
	}
	return p.leaveOut("of MPLS with no IP inside")
}

func (p *packet) pppoe() header { return p.then(6, (*packet).ppp) }

func (p *packet) ppp() header {
	const addressAndControl = 0xff03
	protocol, size := p.uint16At(0), 2
	if protocol == addressAndControl {
		return p.then(size, (*packet).ppp)
	}
	// A protocol's first byte is even, unless the zero before it is left out.
	if first := protocol >> 8; first&1 != 0 {
		protocol, size = first, 1
	}
	switch layers.PPPType(protocol) {
	case layers.PPPTypeIPv4, layers.PPPTypeIPv6:
		return p.then(size, (*packet).internet)
	case layers.PPPTypeMPLSUnicast, layers.PPPTypeMPLSMulticast:
		return p.then(size, (*packet).mpls)
	}
	return p.then(size, refused(skip(fmt.Sprintf("of PPP protocol %#04x", protocol))))
}
