package pcap

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"
)

// The tests write their files byte by byte, so that they share nothing with the reader.

const (
	fin, syn, rst, psh, ack = 1, 2, 4, 8, 16

	protocolTCP, protocolUDP = 6, 17
)

// packets are IP packets, or frames.
type packets = [][]byte

// pack writes uint8, uint16, uint32 and []byte fields one after the other.
func pack(order binary.ByteOrder, fields ...any) []byte {
	var out []byte
	for _, field := range fields {
		out, _ = binary.Append(out, order, field)
	}
	return out
}

func wire(fields ...any) []byte { return pack(binary.BigEndian, fields...) }

func ip(from, to netip.Addr, protocol uint8, payload []byte) []byte {
	if from.Is6() {
		return wire(uint32(6<<28), uint16(len(payload)), protocol, uint8(64), from.AsSlice(), to.AsSlice(), payload)
	}
	return wire(uint16(0x4500), uint16(20+len(payload)), uint32(1<<16), uint8(64), protocol, uint16(0), from.AsSlice(), to.AsSlice(), payload)
}

func udp(from, to, data string) []byte {
	a, b := netip.MustParseAddrPort(from), netip.MustParseAddrPort(to)
	return ip(a.Addr(), b.Addr(), protocolUDP, wire(a.Port(), b.Port(), uint16(8+len(data)), uint16(0), []byte(data)))
}

// fragments cuts a packet into parts of size bytes.
func fragments(packet []byte, size int) packets {
	var all packets
	headerSize := map[byte]int{4: 20, 6: 40}[packet[0]>>4]
	header, payload := packet[:headerSize], packet[headerSize:]
	for offset := 0; offset < len(payload); offset += size {
		part, more := payload[offset:min(offset+size, len(payload))], uint16(1)
		if offset+size >= len(payload) {
			more = 0
		}
		if headerSize == 20 {
			all = append(all, wire(header[:2], uint16(20+len(part)), header[4:6], more<<13|uint16(offset/8), header[8:], part))
		} else {
			all = append(all, wire(header[:4], uint16(8+len(part)), uint8(44), header[7:], header[6], uint8(0), uint16(offset)|more, uint32(7), part))
		}
	}
	return all
}

// A connection makes the packets of both its sides: 0 is the client.
type connection struct {
	ends [2]netip.AddrPort
	next [2]uint32
}

func connect(client, server string) *connection {
	return &connection{[2]netip.AddrPort{netip.MustParseAddrPort(client), netip.MustParseAddrPort(server)}, [2]uint32{1000, 900000}}
}

func usual() *connection { return connect("10.0.0.1:40000", "10.0.0.2:2200") }

// at makes a packet that lies back bytes behind the stream's end, and moves nothing on.
func (c *connection) at(side int, back uint32, flags uint8, data string) []byte {
	from, to := c.ends[side], c.ends[1-side]
	return ip(from.Addr(), to.Addr(), protocolTCP,
		wire(from.Port(), to.Port(), c.next[side]-back, c.next[1-side], uint8(5<<4), flags, uint16(512), uint32(0), []byte(data)))
}

func (c *connection) send(side int, flags uint8, data string) []byte {
	packet := c.at(side, 0, flags, data)
	c.next[side] += uint32(len(data))
	if flags&(syn|fin) != 0 {
		c.next[side]++
	}
	return packet
}

func (c *connection) open() packets {
	return packets{c.send(0, syn, ""), c.send(1, syn|ack, ""), c.send(0, ack, "")}
}

func (c *connection) close() packets {
	return packets{c.send(0, fin|ack, ""), c.send(1, fin|ack, ""), c.send(0, ack, "")}
}

// say makes a segment of each word. One that starts with < is the server's.
func (c *connection) say(words string) packets {
	var all packets
	for word := range strings.FieldsSeq(words) {
		if reply, found := strings.CutPrefix(word, "<"); found {
			all = append(all, c.send(1, psh|ack, reply))
		} else {
			all = append(all, c.send(0, psh|ack, word))
		}
	}
	return all
}

func (c *connection) whole(words string) packets {
	return slices.Concat(c.open(), c.say(words), c.close())
}

func pick(all packets, indices ...int) packets {
	var picked packets
	for _, i := range indices {
		picked = append(picked, all[i])
	}
	return picked
}

func classic(order binary.ByteOrder, magic uint32, link layers.LinkType, snap int, frames packets) []byte {
	file := pack(order, magic, uint16(2), uint16(4), uint32(0), uint32(0), uint32(snap), uint32(link))
	for i, frame := range frames {
		kept := frame[:min(snap, len(frame))]
		file = append(file, pack(order, uint32(1), uint32(i), uint32(len(kept)), uint32(len(frame)), kept)...)
	}
	return file
}

func raw(all ...packets) []byte {
	return classic(binary.LittleEndian, magicMicroseconds, layers.LinkTypeRaw, 1<<18, slices.Concat(all...))
}

func block(order binary.ByteOrder, kind uint32, fields ...any) []byte {
	body := pack(order, fields...)
	body = append(body, make([]byte, -len(body)&3)...)
	return pack(order, kind, uint32(12+len(body)), body, uint32(12+len(body)))
}

// section makes a pcapng section, in which the frames take turns on the interfaces.
func section(order binary.ByteOrder, links []layers.LinkType, frames packets) []byte {
	file := block(order, magicNG, uint32(0x1a2b3c4d), uint16(1), uint16(0), int64(-1))
	for _, link := range links {
		file = append(file, block(order, 1, uint16(link), uint16(0), uint32(0))...)
	}
	for i, frame := range frames {
		file = append(file, block(order, 6, uint32(i%len(links)), uint32(0), uint32(i), uint32(len(frame)), uint32(len(frame)), frame)...)
	}
	return file
}

// expect reads file, and compares each conversation with its messages joined by |.
// Each part of warnings, which are separated by ;, has to be in a warning of its own.
func expect(t *testing.T, file []byte, o Options, warnings string, want ...string) *Capture {
	t.Helper()
	c, err := Read(bytes.NewReader(file), o)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, conversation := range c.Conversations {
		got = append(got, string(bytes.Join(conversation.Input, []byte("|"))))
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.200q, want %.200q", got, want)
	}
	if parts := strings.FieldsFunc(warnings, func(r rune) bool { return r == ';' }); !slices.EqualFunc(c.Warnings, parts, strings.Contains) {
		t.Errorf("got warnings %q, want %q", c.Warnings, parts)
	}
	return c
}

func expectError(t *testing.T, file []byte, o Options, want string) {
	t.Helper()
	if _, err := Read(bytes.NewReader(file), o); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}
