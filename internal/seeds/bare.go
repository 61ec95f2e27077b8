package seeds

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"statewalk/internal/text"
	"statewalk/schemas"
)

// A Delimiter says where the messages of a bare file end. The zero value splits
// text after its line ends, and leaves binary data whole. It is a flag's value.
type Delimiter struct {
	// after is the bytes that end a message. It is empty for the zero value and for none.
	after string
	none  bool
}

// Set reads none, lines, or bytes with escapes such as \r, \n and \x00.
func (d *Delimiter) Set(spec string) error {
	switch spec {
	case "":
		return errors.New(`it is empty; use none, lines, or bytes such as '\r\n\r\n'`)
	case "none", "lines":
		*d = Delimiter{none: spec == "none"}
		return nil
	}
	var after []byte
	for {
		plain, rest, escaped := strings.Cut(spec, `\`)
		after = append(after, plain...)
		if !escaped {
			*d = Delimiter{after: string(after)}
			return nil
		}
		value, isRune, tail, err := strconv.UnquoteChar(`\`+rest, 0)
		switch {
		case err != nil && strings.HasPrefix(rest, "0"):
			// Go has no \0, only three octal digits.
			after = append(after, 0)
			tail = rest[1:]
		case err != nil:
			return errors.New(`the escapes are \r, \n, \t, \0, \\ and \xNN`)
		case isRune:
			after = utf8.AppendRune(after, value)
		default:
			after = append(after, byte(value))
		}
		spec = tail
	}
}

// String is a form that Set reads.
func (d *Delimiter) String() string {
	switch {
	case d.none:
		return "none"
	case d.after == "":
		return "lines"
	case d.after == "none" || d.after == "lines":
		return fmt.Sprintf(`\x%02x%s`, d.after[0], d.after[1:])
	}
	return printable(d.after)
}

// Type names the value in a flag's help.
func (*Delimiter) Type() string { return "BYTES" }

// splitBare reads a file that is neither replayable nor a capture. Each message keeps its delimiter.
func (o Options) splitBare(data []byte) (in schemas.Input, how string) {
	data, how = asText(data)
	isText := how != ""
	d := o.Delimiter
	if !isText {
		how = "bare binary"
	}
	var sizeOf framing
	switch {
	case len(data) == 0:
		return nil, how
	case o.Protocol != "":
		sizeOf = protocols[string(o.Protocol)]
		how += ", split as AFLNet splits " + string(o.Protocol)
		if isText && bytes.ContainsAny(bytes.ReplaceAll(data, []byte("\r\n"), nil), "\r\n") {
			how += " (not at the lines that end in LF or CR alone; for those, convert them to CRLF or use --delimiter)"
		}
	case d.after != "":
		sizeOf = endsWith(d.after, 0, 0)
		how += ", split after " + d.String()
	case isText && !d.none:
		sizeOf = endsWith("\n", 0, 0)
		how += ", split at line ends"
		if bytes.Count(data, []byte("\r\n\r\n")) > 1 {
			how += ` (if empty lines end its requests, use --delimiter '\r\n\r\n')`
		} else if bytes.Contains(bytes.TrimSpace(data), []byte("\r")) && !bytes.Contains(data, []byte("\n")) {
			how += ` (if CR alone ends its lines, use --delimiter '\r')`
		}
	default:
		return schemas.Input{slices.Clip(data)}, how + ", not split"
	}
	for len(data) > 0 {
		size := min(sizeOf(data), len(data))
		if len(in) == schemas.MaxMessages-1 && size < len(data) {
			size = len(data)
			how += " up to the limit, with the rest in the last message"
		}
		in, data = append(in, data[:size:size]), data[size:]
	}
	return in, how
}

// asText returns text as UTF-8 with no byte order mark, and names its kind. Anything else is binary,
// and comes back exactly as it is, with no name.
func asText(data []byte) (_ []byte, kind string) {
	decoded := []byte(text.ToUTF8(data))
	switch {
	case string(data) == "\ufeff"+string(decoded) && isText(decoded):
		return decoded, "bare text without its byte order mark"
	// Binary data may start like UTF-16, and nearly any two bytes are some character. Few are ASCII, though.
	case !bytes.Equal(decoded, data) && len(data)%2 == 0 && isText(decoded) && isMostlyASCII(decoded):
		return decoded, "bare text converted from UTF-16"
	case isText(data):
		return data, "bare text"
	}
	return data, ""
}

// isText requires that there is no control character but white space, and that three quarters of the bytes
// are valid UTF-8. That allows for the odd letter in a code page.
func isText(data []byte) bool {
	hasControl := slices.ContainsFunc(data, func(b byte) bool { return b < ' ' && (b < '\t' || b > '\r') || b == 0x7f })
	return !hasControl && 4*len(bytes.ToValidUTF8(data, nil)) >= 3*len(data)
}

func isMostlyASCII(data []byte) bool {
	ascii := slices.DeleteFunc(slices.Clone(data), func(b byte) bool { return b >= utf8.RuneSelf })
	return len(data) == 0 || 2*len(ascii) > utf8.RuneCount(data)
}
