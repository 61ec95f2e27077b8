package seeds

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"

	"statewalk/schemas"
)

func TestBareFiles(t *testing.T) {
	const login = "USER é\r\nPASS b\r\n"
	lines := input("USER é\r\n", "PASS b\r\n")
	for name, c := range map[string]struct {
		data, delimiter, how string
		// want is nil where the data is one message.
		want schemas.Input
	}{
		"CRLF":                 {login, "lines", "bare text, split at line ends", lines},
		"LF, blank, no end":    {"a\n\nb\r\nc\rd", "lines", "bare text,", input("a\n", "\n", "b\r\n", "c\rd")},
		"a code page":          {"USER \xe9\nQUIT\n", "lines", "bare text,", input("USER \xe9\n", "QUIT\n")},
		"BOM":                  {"\ufeff" + login, "lines", "without its byte order mark", lines},
		"UTF-16LE":             {inUTF16(binary.LittleEndian, "\ufeff"+login), "lines", "converted from UTF-16", lines},
		"UTF-16BE":             {inUTF16(binary.BigEndian, "\ufeff"+login), `\r\n`, `UTF-16, split after \r\n`, lines},
		"UTF-16, no BOM":       {inUTF16(binary.BigEndian, login), "lines", "bare binary, not split", nil},
		"binary":               {"\x16\x03\n\x01\n", "lines", "bare binary, not split", nil},
		"high bytes":           {"\xf0\xf1\n\xf2\xf3", "lines", "bare binary", nil},
		"binary, as a BOM":     {"\ufeff\x00\n\x01", "lines", "bare binary", nil},
		"binary, as UTF-16":    {"\xff\xfe\x01\xff\xfb\x18\n\x00", "lines", "bare binary", nil},
		"binary, of odd size":  {"\xff\xfeA\x00B\x00C\x00D", "lines", "bare binary", nil},
		"none":                 {login, "none", "bare text, not split", nil},
		"blank lines":          {"A\r\nb\r\n\r\nC\r\n\r\n", `\r\n\r\n`, `after \r\n\r\n`, input("A\r\nb\r\n\r\n", "C\r\n\r\n")},
		"blank lines, unasked": {"A\r\n\r\nB\r\n\r\n", "lines", "use --delimiter", input("A\r\n", "\r\n", "B\r\n", "\r\n")},
		"CR, unasked":          {"a\rb\r", "lines", `use --delimiter '\r'`, nil},
		"zero bytes":           {"a\n\x00b\x00", `\x00`, `bare binary, split after \x00`, input("a\n\x00", "b\x00")},
		"too many lines": {strings.Repeat("a\n", schemas.MaxMessages+1), "lines", "the rest in the last message",
			append(slices.Repeat(input("a\n"), schemas.MaxMessages-1), []byte("a\na\n"))},
	} {
		var o Options
		must(t, o.Delimiter.Set(c.delimiter))
		if c.want == nil {
			c.want = input(c.data)
		}
		if r, err := o.parse([]byte(c.data)); err != nil || !reflect.DeepEqual(r.inputs[0], c.want) || !strings.Contains(r.how, c.how) {
			t.Errorf("%s: got %q and error %v, want %q as %q", name, r, err, c.want, c.how)
		}
	}
	for _, empty := range []string{"\ufeff", "\xff\xfe"} {
		_, err := Options{}.parse([]byte(empty))
		wantError(t, err, "it is empty")
	}
}

func FuzzDelimiter(f *testing.F) {
	for spec, want := range map[string]string{
		`\r\n.\r\n`: "\r\n.\r\n", `\0`: "\x00", `\xff\\é`: "\xff\\é", `\x6eone`: "none", "\n": "\n", `"`: `"`,
		``: "", `\`: "", `\x1`: "", `\q`: "",
	} {
		var d Delimiter
		if err := d.Set(spec); d.after != want || (err == nil) != (want != "") {
			f.Errorf("%s: got %q and error %v, want %q", spec, d.after, err, want)
		}
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		var d, again Delimiter
		if d.Set(spec) == nil && (again.Set(d.String()) != nil || again != d) {
			t.Errorf("%q is shown as %q, which is read as %q", spec, d.String(), again.after)
		}
	})
}

func FuzzSeed(f *testing.F) {
	for _, data := range []string{"a\r\nb\n", "\ufeffa\n", "\xff\xfea\x00\n\x00", "\x01\x00\x00\x00a\x00\x00\x00\x00", "\x00\n"} {
		f.Add([]byte(data), "")
		f.Add([]byte(data), "\x00")
	}
	f.Fuzz(func(t *testing.T, data []byte, after string) {
		r, err := Options{Delimiter: Delimiter{after: after}}.parse(data)
		if err != nil {
			return
		}
		if in := r.inputs[0]; len(in) == 0 || slices.ContainsFunc(in, isEmpty) {
			t.Fatalf("%q was read as %q", data, in)
		}
		exact := strings.HasPrefix(r.how, "bare binary,") || strings.HasPrefix(r.how, "bare text,")
		if exact && !bytes.Equal(bytes.Join(r.inputs[0], nil), data) {
			t.Fatalf("%q was changed to %q", data, r.inputs[0])
		}
	})
}
