package driver

import (
	"strings"
	"testing"
)

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"tcp://127.0.0.1/2200 ", "UDP://[::]:53", "tcp://localhost:21", "tcp://192.0.2.1/21", "unix://@a", "stdin", "tcp://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := parseAddress(text)
		if err != nil || strings.TrimSpace(text) == "" {
			return
		}
		if address.At.IsValid() && (!address.At.Addr().IsLoopback() || address.At.Port() == 0) {
			t.Fatalf("%q leads to %v", text, address)
		}
		if again, err := parseAddress(address.String()); err != nil || again != address {
			t.Fatalf("%q is %v, and then %v, %v", text, address, again, err)
		}
	})
}
