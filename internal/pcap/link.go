package pcap

import (
	"encoding/binary"

	"github.com/gopacket/gopacket/layers"
)

// Raw IP as some systems number it in their files.
const linkRawBSD, linkRawOpenBSD layers.LinkType = 12, 14

// etherTypeOldQinQ is what switches used for an outer VLAN tag before 802.1ad.
const etherTypeOldQinQ layers.EthernetType = 0x9100

// stripLink returns the IP packet in a frame, or nil if it holds something
// else. known is false if the link type is not supported.
func stripLink(link layers.LinkType, data []byte) (ip []byte, known bool) {
	switch link {
	case layers.LinkTypeEthernet:
		return afterEtherType(data, 12, 14), true
	case layers.LinkTypeLinuxSLL:
		return afterEtherType(data, 14, 16), true
	case layers.LinkTypeLinuxSLL2:
		return afterEtherType(data, 0, 20), true
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		// The address family's number and byte order vary by system; the IP header tells as much.
		return data[min(4, len(data)):], true
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6, linkRawBSD, linkRawOpenBSD:
		return data, true
	}
	return nil, false
}

// afterEtherType skips a header that has its payload's type at typeAt, and any VLAN tags after it.
func afterEtherType(data []byte, typeAt, headerSize int) []byte {
	for len(data) >= headerSize {
		switch layers.EthernetType(binary.BigEndian.Uint16(data[typeAt:])) {
		case layers.EthernetTypeIPv4, layers.EthernetTypeIPv6:
			return data[headerSize:]
		case layers.EthernetTypeDot1Q, layers.EthernetTypeQinQ, etherTypeOldQinQ:
			data, typeAt, headerSize = data[headerSize:], 2, 4
		default:
			return nil
		}
	}
	return nil
}
