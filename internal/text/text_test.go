package text

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEscape(t *testing.T) {
	for _, c := range []struct{ in, line, lines string }{
		{"", "", ""},
		{"USER é 日本", "USER é 日本", "USER é 日本"},
		{"a\r\n\tb", `a\r\n\tb`, "a\\r\n\tb"},
		{"\x1b[2J\x00\x7f", `\x1b[2J\x00\x7f`, `\x1b[2J\x00\x7f`},
		{"\xff\xc3", `\xff\xc3`, `\xff\xc3`},
		{"\u009b\u202e\u2066\u2028", `\u009b\u202e\u2066\u2028`, `\u009b\u202e\u2066\u2028`},
		{"\U000e0041", `\U000e0041`, `\U000e0041`},
		{`a\n`, `a\\n`, `a\n`},
	} {
		if got := Escape([]byte(c.in)); got != c.line {
			t.Errorf("Escape(%q) = %q, want %q", c.in, got, c.line)
		}
		if got := EscapeLines([]byte(c.in)); got != c.lines {
			t.Errorf("EscapeLines(%q) = %q, want %q", c.in, got, c.lines)
		}
	}
}

func TestShellQuoteIsReadable(t *testing.T) {
	got := ShellQuote("a=b", "--port=53", "id:000001,sig:11", "", "it's", "a\nb")
	want := `'a=b' --port=53 id:000001,sig:11 '' 'it'\''s' $'a\012b'`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestShellReadsBackEveryByte(t *testing.T) {
	args := []string{"", "$(echo no)", "`echo no`", "~", "{a,b}", "é\u202e", "\n7", `\'`}
	for c := 1; c < 256; c++ {
		args = append(args, string([]byte{byte(c)}), string([]byte{'a', byte(c), '1'}))
	}
	line := ShellQuote(args...)
	if EscapeLines([]byte(line)) != line || strings.ContainsAny(line, "\n\t") {
		t.Errorf("not one printable line: %q", line)
	}
	out, err := exec.Command("bash", "-c", `printf '%s\0' `+line).Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); !slices.Equal(got, args) {
		t.Errorf("the shell read %q, want %q", got, args)
	}
}

func TestAnySeedNameFitsAFileName(t *testing.T) {
	if got := NamePart(strings.Repeat("é/", 500)); got != strings.Repeat("_", 80) {
		t.Errorf("got %q", got)
	}
}
