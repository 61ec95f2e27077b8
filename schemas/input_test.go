package schemas

import (
	"slices"
	"strings"
	"testing"
)

func TestInputLimits(t *testing.T) {
	largest := slices.Repeat(Input{make([]byte, MaxMessageSize)}, MaxInputSize/MaxMessageSize)
	for _, in := range []Input{nil, make(Input, MaxMessages), largest} {
		if err := in.Check(); err != nil {
			t.Errorf("an input within the limits was refused: %v", err)
		}
	}
	for want, in := range map[string]Input{
		"513 messages":          make(Input, MaxMessages+1),
		"message 2 has 1048577": {nil, make([]byte, MaxMessageSize+1)},
		"it has 4194305 bytes":  append(largest, []byte{0}),
	} {
		if err := in.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCloneSharesNothing(t *testing.T) {
	in := Input{[]byte("a")}
	in.Clone()[0][0] = 'b'
	if string(in[0]) != "a" {
		t.Error("changing the clone changed the original")
	}
}
