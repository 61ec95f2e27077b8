// Package text makes bytes from users and servers safe to show: nothing that
// it returns can drive a terminal or reorder the text around it.
package text

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape returns b as one line. Control characters, invisible ones (the bidi controls among them) and bytes that are
// not UTF-8 become escapes such as \r, \x1b and \u202e. A backslash is doubled, so that an escape is never ambiguous.
func Escape(b []byte) string { return escape(b, `\`, "") }

// EscapeLines is Escape for text that is read rather than decoded, such as a
// server's output: newlines, tabs and backslashes stay as they are.
func EscapeLines(b []byte) string { return escape(b, "", "\n\t") }

// escape puts a backslash before the characters of quote, and leaves those of keep alone.
func escape(b []byte, quote, keep string) string {
	var out strings.Builder
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, b[0])
		case strings.ContainsRune(quote, r):
			out.WriteByte('\\')
			out.WriteRune(r)
		case unicode.IsPrint(r) || strings.ContainsRune(keep, r):
			out.WriteRune(r)
		default:
			out.WriteString(EscapeRune(r))
		}
		b = b[size:]
	}
	return out.String()
}

// EscapeRune returns the escape for a character, even if that is printable.
func EscapeRune(r rune) string {
	switch {
	case r == '\n':
		return `\n`
	case r == '\r':
		return `\r`
	case r == '\t':
		return `\t`
	case r < utf8.RuneSelf:
		return fmt.Sprintf(`\x%02x`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	default:
		return fmt.Sprintf(`\U%08x`, r)
	}
}

// ShellQuote returns one line that a shell splits into exactly args. An argument that cannot be printed takes the
// $'...' form, which bash, zsh, ksh and POSIX.1-2024 shells read.
func ShellQuote(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = shellWord(arg, i == 0)
	}
	return strings.Join(words, " ")
}

func shellWord(arg string, first bool) string {
	// A first word with = would be an assignment, and zsh expands a leading one.
	assigns := first && strings.Contains(arg, "=") || strings.HasPrefix(arg, "=")
	if arg != "" && !assigns && !strings.ContainsFunc(arg, specialToShell) {
		return arg
	}
	if utf8.ValidString(arg) && !strings.ContainsFunc(arg, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, c := range []byte(arg) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			// Octal, because shells disagree on where a hexadecimal escape ends.
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return "$'" + out.String() + "'"
}

func specialToShell(r rune) bool {
	alphanumeric := r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
	return !alphanumeric && !strings.ContainsRune("_-+=.,:/@%", r)
}

// NamePart keeps only characters that mean nothing to a shell, a terminal or a
// path, and so few that a file's name stays far below the usual 255 bytes.
func NamePart(s string) string {
	const longest = 80
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, s)
	return safe[:min(len(safe), longest)]
}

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

// Count returns a number with its noun, whose plural ends in s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// AppendMessage appends a client's message to a transcript of a conversation, in full.
func AppendMessage(out, message []byte) []byte { return fmt.Appendf(out, "> %s\n", Escape(message)) }

// AppendReply appends a server's reply to a transcript of a conversation, in full.
func AppendReply(out, reply []byte) []byte {
	for _, line := range ReplyLines(reply) {
		out = fmt.Appendf(out, "< %s\n", Escape(line))
	}
	return out
}

// ReplyLines splits a reply after each line end. One that has a zero byte is taken for binary, and stays whole.
func ReplyLines(reply []byte) [][]byte {
	if bytes.Contains(reply, []byte{0}) {
		return [][]byte{reply}
	}
	return slices.Collect(bytes.Lines(reply))
}
