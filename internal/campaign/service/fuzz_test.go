package service

import (
	"net"
	"strings"
	"testing"
)

func FuzzParseListen(f *testing.F) {
	for _, seed := range []string{"off", "0", ":9100", "0.0.0.0:80", "[::1]:1", "host"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseListen(text)
		if err != nil || text == "off" {
			return
		}
		// Other machines get in only by a host that was written out.
		host, _, err := net.SplitHostPort(address)
		if err != nil || host == "" || host != "127.0.0.1" && !strings.Contains(text, host) {
			t.Fatalf("%q gives %q, %v", text, address, err)
		}
	})
}
