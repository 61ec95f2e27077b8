package text

import (
	"encoding/binary"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

func FuzzToUTF8(f *testing.F) {
	f.Add("key = 'ε😀'\r\n")
	f.Add("\xff\xfe\x00\xd8")
	f.Fuzz(func(t *testing.T, text string) {
		if decoded := ToUTF8([]byte(text)); decoded != strings.TrimPrefix(text, "\ufeff") && !utf8.ValidString(decoded) {
			t.Fatalf("%q became %q", text, decoded)
		}
		text = strings.ToValidUTF8(text, "?")
		if decoded := ToUTF8([]byte("\ufeff" + text)); decoded != text {
			t.Fatalf("%q in UTF-8 became %q", text, decoded)
		}
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			encoded, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+text)))
			if decoded := ToUTF8(encoded); decoded != text {
				t.Fatalf("%q in %v became %q", text, order, decoded)
			}
		}
	})
}

func FuzzEscape(f *testing.F) {
	f.Add([]byte("a\\\x1b[2J\r\n\u202e\xff\U000e0001"))
	f.Fuzz(func(t *testing.T, data []byte) {
		escaped := Escape(data)
		// The escapes are Go's.
		back, err := strconv.Unquote(`"` + strings.ReplaceAll(escaped, `"`, `\"`) + `"`)
		if err != nil || back != string(data) || strings.ContainsFunc(escaped, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("%q became %q, which reads as %q, %v", data, escaped, back, err)
		}
	})
}
