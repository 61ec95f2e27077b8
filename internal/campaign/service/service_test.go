package service

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestListenersAreOnLoopbackUnlessAHostIsNamed(t *testing.T) {
	for given, want := range map[string]string{
		"0": "127.0.0.1:0", "9100": "127.0.0.1:9100", ":9100": "127.0.0.1:9100", "0.0.0.0:9100": "0.0.0.0:9100", "[::]:1": "[::]:1", "off": "",
	} {
		if got, err := ParseListen(given); got != want || err != nil {
			t.Errorf("%s gives %s, %v", given, got, err)
		}
	}
	for _, bad := range []string{"", "localhost", "65536", "a:b"} {
		if got, err := ParseListen(bad); err == nil {
			t.Errorf("%q gives %s", bad, got)
		}
	}
}

func TestALogLineCannotDriveATerminal(t *testing.T) {
	const title = "ε \x1b[2J \u009b2J \x7f \u202e \n"
	for _, format := range []string{"text", "json"} {
		var out strings.Builder
		logger, err := NewLogger(&out, format, "info")
		if err != nil {
			t.Fatal(err)
		}
		logger.Info(title, "title", title)
		if strings.ContainsAny(strings.TrimSuffix(out.String(), "\n"), "\x1b\u009b\u202e\n") {
			t.Errorf("%s gives %q", format, out.String())
		}
		var entry struct{ Title string }
		if format == "json" && (json.Unmarshal([]byte(out.String()), &entry) != nil || entry.Title != title) {
			t.Errorf("%q reads back as %q", out.String(), entry.Title)
		}
	}
}
