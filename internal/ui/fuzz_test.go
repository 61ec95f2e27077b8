package ui

import (
	"net"
	"testing"
)

func FuzzParseListen(f *testing.F) {
	for _, seed := range []string{"off", "", "8080", "[::1]:0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseListen(text)
		// With no host, Serve would listen on every interface.
		if host, _, _ := net.SplitHostPort(address); err == nil && host == "" {
			t.Fatalf("%q gives %q", text, address)
		}
	})
}
