package pcap

import (
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// An ipPacket is what IPv4 and IPv6 have in common. No checksum is verified,
// since a sender's own capture is taken before its network card fills them in.
type ipPacket struct {
	from, to netip.Addr
	protocol layers.IPProtocol
	id       uint32
	payload  []byte
	// size is that of the payload on the wire. It is more than len(payload) if the snap length cut it.
	size int
	// offset and more place a fragment.
	offset int
	more   bool
}

func (p *ipPacket) isFragment() bool { return p.more || p.offset > 0 }

// decodeIP drops any padding after the packet. missing is what the snap length cut off data.
func decodeIP(data []byte, missing int) (ipPacket, bool) {
	switch {
	case len(data) == 0:
		return ipPacket{}, false
	case data[0]>>4 == 4:
		return decodeIPv4(data, missing)
	case data[0]>>4 == 6:
		return decodeIPv6(data, missing)
	}
	return ipPacket{}, false
}

func decodeIPv4(data []byte, missing int) (ipPacket, bool) {
	var header layers.IPv4
	if header.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return ipPacket{}, false
	}
	p := ipPacket{
		from: netip.AddrFrom4([4]byte(header.SrcIP)), to: netip.AddrFrom4([4]byte(header.DstIP)),
		protocol: header.Protocol, id: uint32(header.Id),
		payload: header.Payload, size: int(header.Length) - len(header.Contents),
		offset: 8 * int(header.FragOffset), more: header.Flags&layers.IPv4MoreFragments != 0,
	}
	// Segmentation offload leaves the length for the network card to fill in.
	if binary.BigEndian.Uint16(data[2:]) == 0 {
		p.size = len(p.payload) + missing
	}
	return p, true
}

// decodeIPv6 does without layers.IPv6, which refuses the length of 0 that segmentation offload leaves.
func decodeIPv6(data []byte, missing int) (ipPacket, bool) {
	const headerSize = 40
	if len(data) < headerSize {
		return ipPacket{}, false
	}
	p := ipPacket{
		from: netip.AddrFrom16([16]byte(data[8:])), to: netip.AddrFrom16([16]byte(data[24:])),
		protocol: layers.IPProtocol(data[6]), payload: data[headerSize:], size: int(binary.BigEndian.Uint16(data[4:])),
	}
	if p.size == 0 {
		p.size = len(p.payload) + missing
	}
	p.payload = p.payload[:min(p.size, len(p.payload))]
	ok := p.skipExtensions()
	return p, ok
}

// skipExtensions moves on to the transport's header, or to a fragment's data.
func (p *ipPacket) skipExtensions() bool {
	const unit = 8
	for !p.isFragment() && len(p.payload) >= unit {
		size := unit
		switch p.protocol {
		case layers.IPProtocolIPv6HopByHop, layers.IPProtocolIPv6Routing, layers.IPProtocolIPv6Destination:
			size += unit * int(p.payload[1])
		case layers.IPProtocolIPv6Fragment:
			place := binary.BigEndian.Uint16(p.payload[2:])
			p.offset, p.more, p.id = int(place&^7), place&1 != 0, binary.BigEndian.Uint32(p.payload[4:])
		default:
			return true
		}
		if size > len(p.payload) {
			return false
		}
		p.protocol, p.payload, p.size = layers.IPProtocol(p.payload[0]), p.payload[size:], p.size-size
	}
	return true
}
