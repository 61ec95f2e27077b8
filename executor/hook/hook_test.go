package hook

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"statewalk/schemas"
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

func TestTheLongestAnswerAndOneWithoutALineEndAreTaken(t *testing.T) {
	digits := func(n int) string { return fmt.Sprintf(`head -c %d /dev/zero | tr '\0' 4; printf '\r\n'`, n) }
	for answer, want := range map[string]string{
		"printf 4f4b":                        "2 bytes, <nil>",
		digits(2 * schemas.MaxMessageSize):   fmt.Sprint(schemas.MaxMessageSize, " bytes, <nil>"),
		digits(2*schemas.MaxMessageSize + 2): "that a message may have",
	} {
		h, err := Start(t.Context(), "read line; "+answer, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		message, err := h.Fix(1, nil, []byte("a"))
		h.Close()
		if got := fmt.Sprint(len(message), " bytes, ", err); !strings.HasSuffix(got, want) {
			t.Errorf("%s gives %s", answer, got)
		}
	}
}
