package text

import "testing"

func TestParseAddress(t *testing.T) {
	for given, want := range map[string]Address{
		"tcp://127.0.0.1/2200": {Network: "tcp", Host: "127.0.0.1", Port: 2200}, "UDP://[::1]:53": {Network: "udp", Host: "::1", Port: 53},
		"unix:///run/21": {Network: "unix", Path: "/run/21"},
		"":               {}, "stdin": {}, "unix://": {}, "unix://a\nb": {}, "tcp:///21": {}, "tcp://host": {}, "tcp://host/0": {}, "tcp://host/65536": {},
	} {
		if got, err := ParseAddress(given); got != want || (err == nil) != (want != Address{}) {
			t.Errorf("%q: got %+v, %v; want %+v", given, got, err, want)
		}
	}
}
