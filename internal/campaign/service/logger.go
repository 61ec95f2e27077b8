package service

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"unicode"
)

// NewLogger writes one record a line, as json or text, from a level on.
func NewLogger(w io.Writer, format, level string) (*slog.Logger, error) {
	var least slog.Level
	if least.UnmarshalText([]byte(level)) != nil {
		return nil, errors.New("--log-level takes debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: least}); format {
	case "json":
		return slog.New(slog.NewJSONHandler(inertJSON{w}, options)), nil
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	}
	return nil, errors.New("--log-format takes json or text")
}

// inertJSON escapes the characters that JSON allows in a string, and a terminal would act on.
type inertJSON struct{ io.Writer }

func (w inertJSON) Write(line []byte) (int, error) {
	out := make([]byte, 0, len(line))
	for _, r := range bytes.Runes(line) {
		if r > '~' && r <= 0xffff && !unicode.IsPrint(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, string(r)...)
		}
	}
	_, err := w.Writer.Write(out)
	return len(line), err
}
