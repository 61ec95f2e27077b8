package pcap

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"
)

func reader(data []byte) io.Reader { return bytes.NewReader(data) }

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

// ethernet pads short frames, as a network card does.
func ethernet(packet []byte, types ...uint16) []byte {
	frame := wire(make([]byte, 12), types, packet)
	return append(frame, bytes.Repeat([]byte{0xee}, max(0, 60-len(frame)))...)
}

func TestLinksAndFormats(t *testing.T) {
	for server, etherType := range map[string]uint16{"10.0.0.2:21": 0x0800, "[fe80::2]:21": 0x86dd} {
		all := connect(strings.NewReplacer("2:21", "1:40000", "2]:21", "1]:40000").Replace(server), server).whole("<hi a b <1 c")
		for name, c := range map[string]struct {
			link layers.LinkType
			wrap func([]byte) []byte
		}{
			"Ethernet":  {1, func(p []byte) []byte { return ethernet(p, etherType) }},
			"VLAN":      {1, func(p []byte) []byte { return ethernet(p, 0x8100, 5, etherType) }},
			"QinQ":      {1, func(p []byte) []byte { return ethernet(p, 0x88a8, 5, 0x8100, 6, etherType) }},
			"cooked v1": {113, func(p []byte) []byte { return wire(make([]byte, 14), etherType, p) }},
			"cooked v2": {276, func(p []byte) []byte { return wire(etherType, make([]byte, 18), p) }},
			"null":      {0, func(p []byte) []byte { return wire([]byte{30, 0, 0, 0}, p) }},
			"loop":      {108, func(p []byte) []byte { return wire(uint32(2), p) }},
			"raw":       {101, func(p []byte) []byte { return p }},
		} {
			t.Run(server+" "+name, func(t *testing.T) {
				var frames packets
				for _, packet := range all {
					frames = append(frames, c.wrap(packet))
				}
				for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
					for _, file := range [][]byte{
						classic(order, magicMicroseconds, c.link, 65535, frames), classic(order, magicNanoseconds, c.link, 65535, frames),
						section(order, []layers.LinkType{c.link}, frames),
					} {
						expect(t, file, Options{}, "", "ab|c")
					}
				}
			})
		}
	}
}

// mixed has one connection in two sections of different byte orders, the first with two link types.
func mixed() []byte {
	all := usual().whole("a <1 b <2 c")
	for i := 0; i < 6; i += 2 {
		all[i] = ethernet(all[i], 0x0800)
	}
	return slices.Concat(section(binary.BigEndian, []layers.LinkType{1, 101}, all[:6]), section(binary.LittleEndian, []layers.LinkType{228}, all[6:]))
}

func TestSectionsAndInterfaces(t *testing.T) {
	expect(t, mixed(), Options{}, "", "a|b|c")
	expect(t, gzipped(mixed()), Options{}, "", "a|b|c")
	radio := section(binary.LittleEndian, []layers.LinkType{127}, packets{{1, 2, 3}})
	expect(t, slices.Concat(radio, mixed()), Options{}, "left out 1 packet of link type 127", "a|b|c")
}

func TestTruncatedFile(t *testing.T) {
	first, second := usual().whole("a <1 b <2"), connect("10.0.0.1:40001", "10.0.0.2:2200").whole("c <1 d e <2")
	for name, format := range map[string]func(packets) []byte{
		"pcap":   func(all packets) []byte { return raw(all) },
		"pcapng": func(all packets) []byte { return section(binary.LittleEndian, []layers.LinkType{101}, all) },
	} {
		t.Run(name, func(t *testing.T) {
			both := slices.Concat(first, second)
			for size := len(format(both[:len(first)+6])) + 1; size < len(format(both[:len(first)+7])); size++ {
				expect(t, format(both)[:size], Options{}, "truncated after 16 packets;40001: left out", "a|b")
			}
			expect(t, format(second)[:len(format(second[:6]))+1], Options{}, "truncated after 6 packets;only the messages with a reply", "c")
			packed := gzipped(format(both))
			expect(t, packed[:len(packed)-4], Options{}, "truncated", "a|b", "c|de")
			packed[len(packed)-5]++
			expect(t, packed, Options{}, "damaged after 21 packets: gzip: invalid checksum", "a|b", "c|de")
		})
	}
}

func TestFilesWithoutConversations(t *testing.T) {
	arp := classic(binary.LittleEndian, magicMicroseconds, 1, 65535, packets{ethernet(make([]byte, 28), 0x0806)})
	endless := pack(binary.LittleEndian, section(binary.LittleEndian, []layers.LinkType{1}, nil),
		[]uint32{6, 1 << 31, 0, 0, 0, 1 << 30, 1 << 30})
	for want, file := range map[string][]byte{
		"it is empty":                    nil,
		"it is no capture":               []byte("USER anna\r\n"),
		"no capture: it starts":          gzipped([]byte("USER anna\r\n")),
		"gzip data is damaged":           []byte("\x1f\x8b\x08"),
		"truncated within its header":    raw()[:20],
		"header is damaged":              slices.Concat(raw()[:4], make([]byte, 20)),
		"no packets":                     raw(),
		"no payload: no client sends":    raw(usual().whole("<hello")),
		"TCP or UDP in its 1 packet":     arp,
		"a record is longer than the li": append(endless, make([]byte, maxRecordSize+1<<16)...),
	} {
		expectError(t, file, Options{}, want)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	const memory = 64 << 10
	large := strings.Repeat("x", 1000)
	var all packets
	for i := range 40 {
		all = append(all, connect(fmt.Sprint("10.0.0.1:", 40000+i), "10.0.0.2:80").whole(strings.Repeat(large+" ", 4)+"<1")...)
	}
	c, err := read(reader(raw(all)), Options{}, memory)
	if err != nil || len(c.Conversations) > memory/4000 || !strings.Contains(strings.Join(c.Warnings, ""), "reach the limit") {
		t.Errorf("got %+v and error %v", c, err)
	}

	// Neither replies nor other ports use it up.
	download := usual().whole("a " + strings.Repeat("<"+large+" ", 2000) + "b")
	c, err = read(reader(raw(all, download)), Options{Only: Service{Port: 2200}}, memory)
	if err != nil || len(c.Conversations[0].Input) != 2 || len(c.Warnings) > 0 {
		t.Errorf("got %+v and error %v", c, err)
	}
}

// Each file in testdata was written by tcpdump or Wireshark's tools, from
// loopback traffic. Beside it, the .want file has the port and then the conversations.
func TestRealCaptures(t *testing.T) {
	wants, _ := filepath.Glob("testdata/*.want")
	if len(wants) == 0 {
		t.Fatal("there are no captures")
	}
	for _, path := range wants {
		want, _ := os.ReadFile(path)
		file, _ := os.ReadFile(strings.TrimSuffix(path, ".want"))
		c, err := Read(reader(file), Options{})
		if err != nil {
			t.Fatal(path, err)
		}
		got := fmt.Sprintln(c.Service, c.Warnings)
		for _, conversation := range c.Conversations {
			got += fmt.Sprintf("%q\n", conversation.Input)
		}
		if got != string(want) || !Detect(file[:min(len(file), HeadSize)]) {
			t.Errorf("%s: got\n%swant\n%s", path, got, want)
		}
	}
}

func checkCapture(t *testing.T, file []byte) {
	c, err := Read(reader(file), Options{})
	if err != nil {
		return
	}
	if len(c.Conversations) == 0 {
		t.Fatal("there is neither a conversation nor an error")
	}
	for _, conversation := range c.Conversations {
		in := conversation.Input
		if len(in) == 0 || in.Check() != nil || slices.ContainsFunc(in, func(m []byte) bool { return len(m) == 0 }) {
			t.Fatalf("%q is no input", in)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range [][]byte{mixed(), gzipped(mixed()), raw(lookup(50000), session())} {
		f.Add(file)
	}
	f.Fuzz(checkCapture)
}

// FuzzPackets reaches the reassembly more often, since its files are always well formed.
func FuzzPackets(f *testing.F) {
	separator := []byte("\xfe\xed")
	for _, all := range []packets{
		usual().whole("<hi a b <1 c"), fragments(udp(client, server, "0123456789"), 8), fragments(udp("[::1]:9", "[::2]:7", "0123456789"), 8),
		{vxlan(between(47, uint32(0x8847), uint32(0x140), udp(client, server, "a")))},
	} {
		f.Add(bytes.Join(all, separator))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkCapture(t, raw(bytes.Split(data, separator))) })
}
