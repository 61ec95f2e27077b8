package scheduler

import (
	"bytes"
	"testing"
)

// FuzzCheckpoint changes a good checkpoint at three places, since gob refuses almost anything else.
func FuzzCheckpoint(f *testing.F) {
	f.Add(uint16(0), uint16(0), uint16(0), []byte{})
	f.Add(uint16(2000), uint16(2500), uint16(3000), []byte{1, 2, 3})
	var good []byte
	f.Fuzz(func(t *testing.T, first, second, third uint16, flips []byte) {
		if good == nil {
			r := started(t, defaults(), "s1 s2")
			busy(r, 20)
			good = r.restartFromCheckpoint()
		}
		data, s := bytes.Clone(good), New()
		for i, at := range []uint16{first, second, third}[:min(len(flips), 3)] {
			data[int(at)%len(data)] ^= flips[i]
		}
		if err := s.UnmarshalBinary(data); err != nil {
			if bytes.Equal(data, good) {
				t.Fatal(err)
			}
			return
		}
		s.SetLoad(Load{Executors: 4})
		s.Next()
		if _, err := s.MarshalBinary(); err != nil {
			t.Fatalf("what was restored cannot be saved: %v", err)
		}
	})
}
