package paper

import (
	"strings"
	"testing"

	"statewalk/schemas"
)

func TestBuffersAreMasked(t *testing.T) {
	const base = 0x5600_0000_1000
	for name, c := range map[string]struct {
		buffers []schemas.Buffer
		want    string
	}{
		"none":               {nil, "abc"},
		"the room offered":   {[]schemas.Buffer{{Address: base + 8, Size: 32}}, "aab"},
		"a byte at a time":   {[]schemas.Buffer{{Address: base + 8, Size: 1}, {Address: base + 9, Size: 1}, {Address: base + 10, Size: 1, Message: 2}}, "aab"},
		"rest of the region": {[]schemas.Buffer{{Address: base + 8}}, "aaa"},
		"across regions":     {[]schemas.Buffer{{Address: base - 8, Size: 48}}, "aab"},
		"another region":     {[]schemas.Buffer{{Address: base - 8}, {Address: base + 64, Size: 99}}, "abc"},
	} {
		t.Run(name, func(t *testing.T) {
			s := script{Trace: schemas.Trace{Buffers: c.buffers}}
			session := s.add(schemas.StorageHeap, base, 64)
			s.write(session, 8, "hi")
			s.snapshot(1, wait)
			s.write(session, 8, "bye")
			s.snapshot(2, wait)
			s.write(session, 40, "state")
			s.snapshot(3, wait)
			expectPattern(t, c.want, s.digests(t, 3))
		})
	}
}

func TestLaterBuffersLeaveEarlierStatesAlone(t *testing.T) {
	var s script
	s.write(s.add(schemas.StorageGlobal, 0x1000, 64), 0, "a reply, kept ready")
	s.snapshot(1, wait)
	alone := s.digests(t, 1)
	s.Buffers = []schemas.Buffer{{Address: 0x1000, Size: 19, Message: 2, Sent: true}}
	s.snapshot(2, wait)
	expectPattern(t, "aab", alone, s.digests(t, 2))
}

func TestSessionInThePlaceOfTheGreetingIsNotMasked(t *testing.T) {
	s := script{Trace: schemas.Trace{Buffers: []schemas.Buffer{{Address: 0x1000, Size: 20, Sent: true}, {Address: 0x1020, Size: 32}}}}
	greeting := s.add(schemas.StorageStack, 0x1000, 64)
	s.snapshot(0, send)
	s.free(greeting)
	session := s.add(schemas.StorageStack, 0x1000, 64)
	s.snapshot(0, wait)
	s.snapshot(1, wait)
	s.write(session, 32, "request")
	s.snapshot(2, wait)
	s.write(session, 0, "state")
	s.snapshot(3, wait)
	expectPattern(t, "aab", s.digests(t, 3))
}

func TestStaleText(t *testing.T) {
	// The sent bytes end at the first bar, and the masked ones at the second.
	for _, c := range []string{
		"ok\r\n|\x00er reply\r\n|\x00\x00name",
		"ok|\x00dium\x00ong|\x00\x01",
		"unterminated|tail|\x07\x00\x00\x00",
		"ok||\x00\x00name",
		"ok||\x00A\x00\x00\x00",
		"binary\x01||name",
		"fills 15 bytes.||\x00name",
		"fills all 16 of.||\x00name",
		"to the end||",
	} {
		parts := strings.Split(c, "|")
		if got := withStaleText([]byte(strings.Join(parts, "")), len(parts[0])); got != len(parts[0]+parts[1]) {
			t.Errorf("%q: masked %d bytes", c, got)
		}
	}
}
