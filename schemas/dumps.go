package schemas

import (
	"bytes"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

// A Span is a part of a Payload's Body.
type Span struct{ Start, End int }

// Dumps finds the patches of each snapshot in the body of an Execution that
// decodes. An archive can store those apart, and still give back every byte.
func (p Payload) Dumps() ([]Span, error) {
	rest := bytes.NewReader(p.Body)
	w := dumpWalker{rest: rest, decoder: msgpack.GetDecoder()}
	defer msgpack.PutDecoder(w.decoder)
	// A bytes.Reader is not buffered further, so its place is the decoder's.
	w.decoder.Reset(rest)
	if err := w.field("trace", func() error { return w.field("snapshots", w.snapshots) }); err != nil {
		return nil, fmt.Errorf("%w: its snapshots cannot be found: %w", ErrDamaged, err)
	}
	return w.spans, nil
}

type dumpWalker struct {
	rest    *bytes.Reader
	decoder *msgpack.Decoder
	spans   []Span
}

func (w *dumpWalker) offset() int { return int(w.rest.Size()) - w.rest.Len() }

// field reads a map, and leaves the value of one key to read.
func (w *dumpWalker) field(name string, read func() error) error {
	n, err := w.decoder.DecodeMapLen()
	for ; n > 0 && err == nil; n-- {
		var key string
		key, err = w.decoder.DecodeString()
		switch {
		case err != nil:
		case key == name:
			err = read()
		default:
			err = w.decoder.Skip()
		}
	}
	return err
}

func (w *dumpWalker) snapshots() error {
	n, err := w.decoder.DecodeArrayLen()
	for ; n > 0 && err == nil; n-- {
		span := Span{w.offset(), w.offset()}
		err = w.field("patches", func() error {
			span.Start = w.offset()
			err := w.decoder.Skip()
			span.End = w.offset()
			return err
		})
		w.spans = append(w.spans, span)
	}
	return err
}
