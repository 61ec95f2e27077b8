package schemas

import (
	"bytes"
	"time"
)

// scanEvent is a short cut for the events that replays spend their time on. If
// it returns nil, the general decoder takes over, and names what is wrong. A
// field that is added to them must be added here too, or they only get slow.
func scanEvent(kind Kind, body []byte) Event {
	event, ok := newEvent(kind).(interface {
		Event
		scan(*scanner)
	})
	if !ok {
		return nil
	}
	s := &scanner{data: body}
	event.scan(s)
	if s.failed || s.at != len(body) {
		return nil
	}
	return event
}

func scanBytes(b *[]byte, s *scanner) { *b = s.bytes() }

func scanNumber[T ~uint32 | ~uint64](n *T, s *scanner) { *n = T(s.uint()) }

func (e *Execution) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "run":
			e.Run.scan(s)
		case "replies":
			e.Replies = scanList(s, scanBytes)
		case "trace":
			e.Trace.scan(s)
		case "method":
			e.Method = string(s.text())
		default:
			s.fail()
		}
	}
}

func (q *StateSequence) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "run":
			q.Run.scan(s)
		case "source":
			scanNumber(&q.Source, s)
		case "states":
			q.States = scanList(s, scanNumber[StateID])
		case "orders":
			q.Orders = scanList(s, scanNumber[uint64])
		case "truncated":
			q.Truncated = s.bool()
		default:
			s.fail()
		}
	}
}

func (r *Run) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "id":
			r.ID.scan(s)
		case "inference":
			scanNumber(&r.Inference, s)
		case "task":
			r.Task = Task(s.text())
		case "reason":
			r.Reason = Reason(s.text())
		case "entry":
			r.Entry = int(s.uint())
		case "target":
			scanNumber(&r.Target, s)
		case "operators":
			r.Operators = scanList(s, func(name *string, s *scanner) { *name = string(s.text()) })
		case "input":
			// The corpus keeps inputs, and must not keep whole events with them.
			r.Input = scanList(s, func(message *[]byte, s *scanner) { *message = bytes.Clone(s.bytes()) })
		case "delivered":
			r.Delivered = int(s.uint())
		case "outcome":
			r.Outcome = Outcome(s.text())
		case "elapsed":
			r.Elapsed = time.Duration(s.uint())
		case "coverage":
			r.Coverage = scanList(s, scanNumber[Hit])
		default:
			s.fail()
		}
	}
}

func (id *ExecutionID) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "job":
			scanNumber(&id.Job, s)
		case "step":
			id.Step = int(s.uint())
		case "repeat":
			id.Repeat = int(s.uint())
		default:
			s.fail()
		}
	}
}

func (t *Trace) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "map":
			t.Map = scanList(s, (*Mapping).scan)
		case "canary":
			t.Canary = s.uint()
		case "regions":
			t.Regions = scanList(s, (*Region).scan)
		case "snapshots":
			t.Snapshots = scanList(s, (*Snapshot).scan)
		case "buffers":
			t.Buffers = scanList(s, (*Buffer).scan)
		case "truncated":
			t.Truncated = s.bool()
		default:
			s.fail()
		}
	}
}

func (m *Mapping) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "name":
			m.Name = string(s.text())
		case "start":
			m.Start = s.uint()
		case "end":
			m.End = s.uint()
		case "bias":
			m.Bias = s.uint()
		default:
			s.fail()
		}
	}
}

func (r *Region) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "o":
			r.Object = s.uint()
		case "k":
			r.Storage = Storage(s.uint())
		case "a":
			r.Address = s.uint()
		case "n":
			r.Size = s.uint()
		case "s":
			r.Site = s.uint()
		case "i":
			r.Internal = s.bool()
		case "v":
			r.Name = string(s.text())
		case "f":
			r.First = int(s.uint())
		case "e":
			r.End = int(s.uint())
		default:
			s.fail()
		}
	}
}

func (n *Snapshot) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "message":
			n.Message = int(s.uint())
		case "moment":
			n.Moment = Moment(s.uint())
		case "patches":
			n.Patches = scanList(s, (*Patch).scan)
		default:
			s.fail()
		}
	}
}

func (p *Patch) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "r":
			p.Region = int(s.uint())
		case "o":
			p.Offset = s.uint()
		case "d":
			p.Data = s.bytes()
		default:
			s.fail()
		}
	}
}

func (b *Buffer) scan(s *scanner) {
	for range s.fields() {
		switch string(s.text()) {
		case "a":
			b.Address = s.uint()
		case "n":
			b.Size = s.uint()
		case "m":
			b.Message = int(s.uint())
		case "s":
			b.Sent = s.bool()
		default:
			s.fail()
		}
	}
}
