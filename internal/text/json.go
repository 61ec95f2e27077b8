package text

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes an indented value in which nothing unprintable is left unescaped.
func WriteJSON[T any](w io.Writer, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	var out []byte
	for _, r := range string(data) {
		out = appendJSONRune(out, r)
	}
	_, err = w.Write(append(out, '\n'))
	return err
}

// QuoteJSON returns s as a JSON string. JSON has no form for a byte that
// is not UTF-8, so that becomes the four characters \xNN.
func QuoteJSON(s string) string {
	out := []byte{'"'}
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\\x%02x`, s[0])
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n' || r == '\r' || r == '\t':
			out = append(out, EscapeRune(r)...)
		default:
			out = appendJSONRune(out, r)
		}
		s = s[size:]
	}
	return string(append(out, '"'))
}

// appendJSONRune escapes what is unprintable, except for the line ends between values.
func appendJSONRune(out []byte, r rune) []byte {
	if unicode.IsPrint(r) || r == '\n' {
		return utf8.AppendRune(out, r)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		out = fmt.Appendf(out, `\u%04x`, unit)
	}
	return out
}
