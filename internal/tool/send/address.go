package send

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// An Address is any server's, on this machine or another.
type Address struct{ network, at string }

// ParseAddress takes tcp://HOST/PORT, udp://HOST/PORT and unix://PATH. A colon may stand before the port.
func ParseAddress(text string) (Address, error) {
	bad := func(why string) (Address, error) {
		return Address{}, fmt.Errorf("bad address %q: %s; write it like tcp://127.0.0.1/2200, udp://[::1]/53 or unix:///run/server.sock", text, why)
	}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	scheme = strings.ToLower(scheme)
	switch {
	case scheme == "unix" && rest != "":
		return Address{scheme, rest}, nil
	case scheme == "unix":
		return bad("it has no path")
	case scheme != "tcp" && scheme != "udp":
		return bad("it must start with tcp://, udp:// or unix://")
	}
	at := strings.LastIndexAny(rest, "/:")
	if port, err := strconv.ParseUint(rest[at+1:], 10, 16); at < 0 || err != nil || port == 0 {
		return bad("it must end with a port from 1 to 65535")
	}
	host := strings.Trim(rest[:at], "[]")
	if host == "" {
		return bad("it has no host")
	}
	return Address{scheme, net.JoinHostPort(host, rest[at+1:])}, nil
}

func (a Address) String() string { return a.network + "://" + a.at }

func (a Address) datagrams() bool { return a.network == "udp" }
