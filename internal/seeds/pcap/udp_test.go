package pcap

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"
)

const client, server = "10.0.0.1:40000", "10.0.0.2:5353"

func TestEachDatagramIsAMessage(t *testing.T) {
	expect(t, raw(packets{
		udp(client, server, "a"), udp(client, server, "a"), udp("10.0.0.1:40001", server, "x"),
		udp(server, client, "1"), udp(client, server, ""), udp(client, server, "b"),
	}), Options{}, "1 packet of UDP with no payload", "a|a|b", "x")
}

func TestCopiesOfDatagrams(t *testing.T) {
	a, b := udp(client, server, "a"), udp(client, server, "b")
	twoInterfaces := []layers.LinkType{layers.LinkTypeRaw, layers.LinkTypeRaw}
	expect(t, section(binary.LittleEndian, twoInterfaces, packets{a, a, a, a, b, b}), Options{}, "", "a|a|b")

	again := slices.Clone(a)
	again[5]++
	expect(t, raw(packets{a, a, again, again}), Options{}, "", "a|a")
}

func TestClippedDatagram(t *testing.T) {
	all := packets{udp(client, server, "a"), udp(client, server, "too long"), udp(client, server, "b")}
	expect(t, classic(binary.LittleEndian, magicMicroseconds, layers.LinkTypeRaw, 30, all), Options{}, "snap length;bytes are missing", "a")
}

func TestFragments(t *testing.T) {
	long := strings.Repeat("0123456789", 5)
	for _, ends := range [][2]string{{client, server}, {"[::1]:40000", "[::2]:5353"}} {
		parts := fragments(udp(ends[0], ends[1], long), 16)
		expect(t, raw(pick(parts, 3, 1, 1, 0, 2), parts), Options{}, "", long+"|"+long)
		expect(t, raw(parts, pick(parts, 0, 1, 3)), Options{}, "left out 1 IP packet with a fragment missing", long)

		all := connect(ends[0], ends[1]).whole(long + " <1 b")
		expect(t, raw(all[:3], fragments(all[3], 8), all[4:]), Options{}, "", long+"|b")
	}
}

func TestIPv6Headers(t *testing.T) {
	plain := udp("[::1]:40000", "[::2]:53", "a")
	extended := wire(plain[:4], uint16(len(plain)-40+24), uint8(0), plain[7:40],
		uint8(60), uint8(0), make([]byte, 6), uint8(protocolUDP), uint8(1), make([]byte, 14), plain[40:], []byte("padding"))
	offloaded := udp("[::1]:40000", "[::2]:53", "b")
	clear(offloaded[4:6])
	expect(t, raw(packets{extended, offloaded}), Options{}, "", "a|b")
}
