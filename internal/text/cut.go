package text

import "unicode/utf8"

// Line is Escape for a name or a value, whose backslashes stay as they are: it may have escapes of its own.
func Line(s string) string { return escape([]byte(s), "", "") }

// Cut returns at most n characters of s, the last of which is … if some are left out. It bounds the size of a text,
// which a width on the screen would not: any number of combining marks take no column.
func Cut(s string, n int) string {
	if utf8.RuneCountInString(s) <= n {
		return s
	}
	if n < 1 {
		return ""
	}
	return string([]rune(s)[:n-1]) + "…"
}

// Excerpt is Cut of Escape, but splits no escape, and reads no more of b than it shows.
func Excerpt(b []byte, n int) string {
	var out []byte
	for shown, fitting := 0, 0; len(b) > 0; {
		_, size := utf8.DecodeRune(b)
		piece := Escape(b[:size])
		shown += utf8.RuneCountInString(piece)
		if shown > n {
			return string(out[:fitting]) + "…"
		}
		out, b = append(out, piece...), b[size:]
		if shown < n {
			fitting = len(out)
		}
	}
	return string(out)
}
