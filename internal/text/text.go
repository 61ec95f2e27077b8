// Package text makes bytes from users and servers safe to show: nothing that
// it returns can drive a terminal or reorder the text around it. text.go has the escapes, on which the other files build.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape returns b as one line. Control characters, invisible ones (the bidi
// controls among them) and bytes that are not UTF-8 become escapes such as \r,
// \x1b and \u202e. A backslash is doubled, so that an escape is never ambiguous.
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
			out.WriteString(escapeRune(r))
		}
		b = b[size:]
	}
	return out.String()
}

func escapeRune(r rune) string {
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

// ShellQuote returns one line that a shell splits into exactly args. An
// argument that cannot be printed takes the $'...' form, which bash, zsh, ksh
// and POSIX.1-2024 shells read.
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
