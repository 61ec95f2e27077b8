package cli

import (
	"testing"

	"statewalk/internal/seeds/pcap"
)

func TestServiceAt(t *testing.T) {
	for address, want := range map[string]pcap.Service{
		"tcp://127.0.0.1/2200": {Protocol: pcap.TCP, Port: 2200}, "UDP://[::1]:53": {Protocol: pcap.UDP, Port: 53},
		"": {}, "stdin": {}, "unix:///run/21": {},
	} {
		if got := serviceAt(address); got != want {
			t.Errorf("%q: got %v, want %v", address, got, want)
		}
	}
}
