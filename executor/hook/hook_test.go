package hook

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"
)

func FuzzParseAnswer(f *testing.F) {
	for _, line := range []string{"", "4f4b", "4F4B\r", "4", "ok"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		unchanged := []byte("as it was")
		message, err := parseAnswer([]byte(line), unchanged)
		switch digits := strings.TrimSpace(line); {
		case digits == "" && !bytes.Equal(message, unchanged):
			t.Errorf("no answer gave %q, %v", message, err)
		case digits != "" && err == nil && !strings.EqualFold(hex.EncodeToString(message), digits):
			t.Errorf("%q gave %q", line, message)
		}
	})
}
