package schemas

import "fmt"

// A Span is a part of a Payload's Body.
type Span struct{ Start, End int }

// Dumps finds the patches of each snapshot in the body of an Execution, laid out as
// Encode does it. An archive can store those apart, and still give back every byte.
func (p Payload) Dumps() ([]Span, error) {
	s := &scanner{data: p.Body}
	var spans []Span
	snapshots := func() {
		n, _ := s.list()
		for range n {
			span := Span{s.at, s.at}
			s.field("patches", func() {
				span.Start = s.at
				s.skip()
				span.End = s.at
			})
			spans = append(spans, span)
		}
	}
	s.field("trace", func() { s.field("snapshots", snapshots) })
	if s.failed {
		return nil, fmt.Errorf("%w: its snapshots cannot be found", ErrDamaged)
	}
	return spans, nil
}

// field goes through a struct, and leaves the value of one key to read.
func (s *scanner) field(key string, read func()) {
	for range s.fields() {
		if string(s.text()) == key {
			read()
		} else {
			s.skip()
		}
	}
}

func (s *scanner) skip() {
	if s.skipValue(0) != nil {
		s.fail()
	}
}
