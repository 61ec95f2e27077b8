package pcap

import (
	"fmt"
	"slices"
	"testing"
)

func lookup(port int) packets {
	from := fmt.Sprint("10.0.0.1:", port)
	return packets{udp(from, "10.0.0.9:53", "who"), udp("10.0.0.9:53", from, "him")}
}

// session has inner happen in the middle of a conversation with port 2200.
func session(inner ...packets) packets {
	c := usual()
	return slices.Concat(c.open(), c.say("<hi a <1 b <2"), slices.Concat(inner...), c.say("c <3 d <4"), c.close())
}

func TestThePortIsFound(t *testing.T) {
	const high, other = "10.0.0.1:50000", "10.0.0.2:50001"
	datagrams := func(a, b string) packets {
		return packets{udp(a, b, "a"), udp(b, a, "1"), udp(a, b, "b"), udp(a, b, "c")}
	}
	for name, c := range map[string]struct {
		packets      packets
		port, others string
	}{
		"lookups":              {slices.Concat(lookup(50001), lookup(50002), lookup(50003), session()), "tcp/2200", "udp/53 (3 connections)"},
		"a download":           {session(connect(high, other).whole("<x <y <z")), "tcp/2200", ""},
		"an upload":            {session(connect(high, "10.0.0.2:3000").whole("x y z")), "tcp/2200", "tcp/3000 (1 connection)"},
		"a server that calls":  {session(connect("10.0.0.2:20", high).whole("x y z")), "tcp/2200", "tcp/50000 (1 connection)"},
		"an encrypted upload":  {session(connect(high, other).whole("x <1 y")), "tcp/2200", "tcp/50001 (1 connection)"},
		"a stream":             {session(slices.Repeat(packets{udp("10.0.0.2:6970", "10.0.0.1:6000", "x")}, 50)), "tcp/2200", "udp/6000 (1 connection)"},
		"announcements":        {slices.Concat(slices.Repeat(packets{udp(high, "224.0.0.251:5353", "x")}, 9), lookup(50001)), "udp/53", "udp/5353 (1 connection)"},
		"a stray datagram":     {append(lookup(50001), udp(high, "10.0.0.7:514", "x")), "udp/53", "udp/514 (1 connection)"},
		"an older login":       {slices.Concat(connect(high, "10.0.0.2:22").say("x <1 y <2"), session()), "tcp/2200", "tcp/22 (1 connection)"},
		"a server up high":     {connect("10.0.0.1:999", other).whole("a <1"), "tcp/50001", ""},
		"a lookup, then UDP":   {slices.Concat(lookup(50001), datagrams(high, server)), "udp/5353", "udp/53 (1 connection)"},
		"a reply comes first":  {datagrams(high, server)[1:], "udp/5353", ""},
		"ports that are alike": {datagrams("10.0.0.1:5061", "10.0.0.2:5060"), "udp/5060", ""},
		"both transports":      {slices.Concat(lookup(50001), connect(high, "10.0.0.9:53").whole("a <1")), "53", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Read(reader(raw(c.packets)), Options{})
			if err != nil || got.Service.String() != c.port || got.Others != c.others {
				t.Errorf("got %+v and error %v, want port %s beside %q", got, err, c.port, c.others)
			}
		})
	}
}

func TestThePortIsNamed(t *testing.T) {
	file := raw(session(connect("10.0.0.1:50000", "10.0.0.2:80").whole("GET <200")), lookup(50001))
	expectError(t, file, Options{}, "several ports: tcp/2200 (1 connection), tcp/80 (1 connection)")
	expectError(t, file, Options{Prefer: Service{TCP, 21}}, "several ports")
	expectError(t, file, Options{Only: Service{UDP, 80}}, "to port udp/80 in it, only to tcp/2200 (1 connection), tcp/80 (1 connection), udp/53")
	expect(t, file, Options{Only: Service{Port: 80}, Prefer: Service{TCP, 2200}}, "", "GET")
	expect(t, file, Options{Prefer: Service{TCP, 2200}}, "", "a|b|c|d")
	expect(t, file, Options{Prefer: Service{UDP, 5353}}, "", "who")

	// Without a handshake, the user's word decides who the server is.
	expect(t, raw(lookup(50001)), Options{Only: Service{Port: 50001}}, "", "him")
}

func FuzzParseService(f *testing.F) {
	for text, want := range map[string]Service{"21": {"", 21}, "UDP/53": {UDP, 53}, "0": {}, "65536": {}, "sctp/9": {}, "tcp/": {}, "-1": {}} {
		if got, err := ParseService(text); got != want || (err == nil) != (want.Port != 0) {
			f.Errorf("%s: got %v and error %v", text, got, err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := ParseService(text); err == nil {
			if again, _ := ParseService(s.String()); again != s {
				t.Errorf("%q is %v, which came back as %v", text, s, again)
			}
		}
	})
}
