package pcap

import (
	"slices"
	"strings"
	"testing"
)

// datagrams makes one of each line, which has its sender, its receiver and its payload.
func datagrams(lines ...string) packets {
	var all packets
	for _, line := range lines {
		fields := strings.Fields(line)
		all = append(all, udp(fields[0], fields[1], fields[2]))
	}
	return all
}

func TestRepliesFromOtherSockets(t *testing.T) {
	const (
		discover, request = "0.0.0.0:68 255.255.255.255:67 discover", "0.0.0.0:68 255.255.255.255:67 request"
		unicast, toAll    = "10.0.0.2:67 10.0.0.1:68 REPLY", "10.0.0.2:67 255.255.255.255:68 REPLY"
		solicit, reply6   = "[fe80::1]:546 [ff02::1:2]:547 solicit", "[fe80::2]:547 [fe80::1]:546 REPLY"
		release           = "10.0.0.1:68 10.0.0.2:67 release"
	)
	for name, c := range map[string]struct {
		packets    packets
		port, want string
	}{
		"DHCP":                       {datagrams(discover, unicast, request, unicast, release), "udp/67", "discover|request|release"},
		"DHCP by broadcast":          {datagrams(discover, toAll, request, toAll), "udp/67", "discover|request"},
		"DHCP from a reply on":       {datagrams(unicast, request, unicast), "udp/67", "request"},
		"DHCP from a broadcast on":   {datagrams(toAll, request, toAll), "udp/67", "request"},
		"DHCP with two servers":      {datagrams(discover, unicast, "10.0.0.3:67 10.0.0.8:68 REPLY", request), "udp/67", "discover|request"},
		"DHCPv6":                     {datagrams(solicit, reply6, solicit, reply6), "udp/547", "solicit|solicit"},
		"DHCPv6 from a reply on":     {datagrams(reply6, solicit, reply6), "udp/547", "solicit"},
		"a search of a group":        {datagrams(client+" 239.255.255.250:1900 search", "10.0.0.2:41000 "+client+" REPLY"), "udp/1900", "search"},
		"a server with two names":    {datagrams(client+" 10.0.0.3:53 a", "10.0.0.2:53 "+client+" REPLY", client+" 10.0.0.3:53 b"), "udp/53", "a|b"},
		"TFTP":                       {datagrams(client+" 10.0.0.2:69 read", "10.0.0.2:41000 "+client+" DATA", client+" 10.0.0.2:41000 ack"), "udp/69", "read|ack"},
		"a server that announces":    {datagrams(server+" 224.0.0.251:5353 HERE", client+" "+server+" a", server+" "+client+" REPLY"), "udp/5353", "HERE a"},
		"a late reply, then another": {datagrams(server+" 10.0.0.1:40001 REPLY", client+" "+server+" a", server+" "+client+" REPLY"), "udp/5353", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			want := strings.Fields(c.want)
			got := expect(t, raw(c.packets), Options{}, "", want...)
			if got.Service.String() != c.port {
				t.Errorf("the port is %s, want %s", got.Service, c.port)
			}
			expect(t, raw(c.packets), Options{Only: got.Service}, "", want...)
		})
	}
}

func TestQuestionsToAGroupBesideOtherTraffic(t *testing.T) {
	search := slices.Repeat(datagrams(client+" 239.255.255.250:1900 search", "10.0.0.7:1900 "+client+" REPLY"), 4)
	expect(t, raw(search, session()), Options{}, "", "a|b|c|d")
	expect(t, raw(search, lookup(50001)), Options{}, "", "search|search|search|search")
}
