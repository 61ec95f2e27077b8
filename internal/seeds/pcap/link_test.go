package pcap

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gopacket/gopacket/layers"
)

func wrapped(link layers.LinkType, all packets, wrap func([]byte) []byte) []byte {
	var frames packets
	for _, packet := range all {
		frames = append(frames, wrap(packet))
	}
	return classic(binary.LittleEndian, magicMicroseconds, link, 65535, frames)
}

// between puts a payload in an IP packet between two routers.
func between(protocol uint8, fields ...any) []byte {
	routers := connect("192.0.2.1:0", "192.0.2.2:0").ends
	return ip(routers[0].Addr(), routers[1].Addr(), protocol, wire(fields...))
}

func overUDP(port string, fields ...any) []byte {
	return udp("192.0.2.1:50000", "192.0.2.2:"+port, string(wire(fields...)))
}

func vxlan(p []byte) []byte { return overUDP("4789", uint64(8<<56), ethernet(p, 0x0800)) }

func TestEncapsulations(t *testing.T) {
	const label, lastLabel, gre = uint32(0x10040), uint32(0x20140), 47
	for name, c := range map[string]struct {
		link    layers.LinkType
		wrap    func([]byte) []byte
		warning string
	}{
		"MPLS":       {1, func(p []byte) []byte { return ethernet(wire(label, lastLabel, p), 0x8847) }, ""},
		"pseudowire": {1, func(p []byte) []byte { return ethernet(wire(lastLabel, uint32(0), ethernet(p, 0x0800)), 0x8847) }, ""},
		"PPPoE":      {1, func(p []byte) []byte { return ethernet(p, 0x8100, 5, 0x8864, 0x1100, 1, uint16(len(p)+2), 0x21) }, ""},
		"PPP":        {9, func(p []byte) []byte { return wire([]byte{0xff, 3, 0x21}, p) }, ""},
		"Cisco HDLC": {104, func(p []byte) []byte { return wire(uint32(0x0f000800), p) }, ""},
		"IP in IP":   {101, func(p []byte) []byte { return between(4, p) }, ""},
		"GRE":        {101, func(p []byte) []byte { return between(gre, uint32(0xa0000800), uint64(7), p) }, ""},
		"ERSPAN I":   {101, func(p []byte) []byte { return between(gre, uint32(0x88be), ethernet(p, 0x0800)) }, ""},
		"ERSPAN II":  {101, func(p []byte) []byte { return between(gre, uint32(0x100088be), [12]byte{}, ethernet(p, 0x0800)) }, ""},
		"ERSPAN III": {101, func(p []byte) []byte { return between(gre, uint32(0x22eb), [20]byte{11: 1}, ethernet(p, 0x0800)) }, ""},
		"VXLAN":      {101, vxlan, "of VXLAN"},
		"Geneve":     {101, func(p []byte) []byte { return overUDP("6081", uint32(0x01006558), uint64(0), ethernet(p, 0x0800)) }, "of Geneve"},
		"GTP-U": {101, func(p []byte) []byte {
			return overUDP("2152", uint16(0x34ff), uint16(len(p)+8), uint32(1), uint32(0x85), uint32(1<<24), p)
		}, "of GTP-U"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, wrapped(c.link, usual().whole("<hi a b <1 c"), c.wrap), Options{}, c.warning, "ab|c")
			// The outer headers vary, which must neither keep fragments apart nor make a repeat look like a copy.
			repeated := slices.Repeat(fragments(udp(client, server, "0123456789"), 16), 2)
			expect(t, wrapped(c.link, repeated, c.wrap), Options{}, c.warning, "0123456789|0123456789")
		})
	}
}

func TestTunnelsOwnPort(t *testing.T) {
	inner := udp(client, server, "a")
	file := raw(fragments(vxlan(inner), 32))
	expect(t, file, Options{}, "opened 1 packet of VXLAN", "a")
	for _, o := range []Options{{Only: Service{Port: 4789}}, {Prefer: Service{UDP, 4789}}} {
		expect(t, file, o, "", string(vxlan(inner)[28:]))
	}
	expect(t, raw(packets{overUDP("4789", []byte("hello"))}), Options{}, "", "hello")
}

func TestEverySkippedPacketIsCountedAndNamed(t *testing.T) {
	good := udp(client, server, "a")
	frames := packets{ethernet(good, 0x0800), ethernet(nil, 0x0806), ethernet(nil, 0x0806)}
	with := func(more ...[]byte) []byte {
		return classic(binary.LittleEndian, magicMicroseconds, layers.LinkTypeEthernet, 65535, slices.Concat(frames, more))
	}
	for want, frame := range map[string][]byte{
		"of EtherType 0x1234":       ethernet(good, 0x1234),
		"of LLC":                    ethernet(good, 38),
		"of IP protocol 1 (ICMPv4)": ethernet(between(1, uint64(0)), 0x0800),
		"of IP protocol 132 (SCTP)": ethernet(between(4, between(132, uint64(0))), 0x0800),
		"of PPP protocol 0xc021":    ethernet(nil, 0x8864, 0x1100, 1, 2, 0xc021),
		"of MPLS with no IP inside": ethernet(nil, 0x8847, 1, 0x140, 0x1000),
	} {
		expect(t, with(frame), Options{}, "left out 2 packets of EtherType 0x0806 (ARP), 1 packet "+want, "a")
	}

	// Wherever a packet's headers are cut, it is counted.
	whole := wire([12]byte{}, uint16(0x8847), uint32(0x140), between(47, uint32(0x0800), usual().send(0, syn, "")))
	for size := range len(whole) {
		expect(t, with(whole[:size]), Options{}, "(ARP), 1 packet "+string(skipDamaged), "a")
	}

	var noise packets
	for i := range uint16(30) {
		noise = append(noise, ethernet(nil, 0x7000+i))
	}
	expect(t, with(noise...), Options{}, "and 11 packets of other kinds", "a")
}
