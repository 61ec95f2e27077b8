package schemas

import "github.com/vmihailenco/msgpack/v5"

// scanExecution is a short cut for the event that replays spend their time on.
// If it returns nil, the general decoder takes over, and names what is wrong.
// A field that is added to a trace must be added here too, or it only gets slow.
func scanExecution(body []byte) *Execution {
	s, e := &scanner{data: body}, new(Execution)
	if s.fields() != 3 || string(s.text()) != "run" {
		return nil
	}
	run := shape{rest: body[s.at:]}
	if run.skipValue(1) != nil || msgpack.Unmarshal(s.take(uint64(len(body)-s.at-len(run.rest))), &e.Run) != nil {
		return nil
	}
	if s.elements = run.elements; string(s.text()) != "replies" {
		return nil
	}
	if e.Replies = scanList(s, func(reply *[]byte, s *scanner) { *reply = s.bytes() }); string(s.text()) != "trace" {
		return nil
	}
	if e.Trace.scan(s); s.failed || s.at != len(body) {
		return nil
	}
	return e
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
