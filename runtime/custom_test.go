package runtime

import (
	"slices"
	"strings"
	"testing"
)

func TestParseCustom(t *testing.T) {
	for _, c := range []struct {
		send, receive string
		want          []customFunction
	}{
		{"", " ; ", nil},
		{"put", "", []customFunction{{"put", true, -1}}},
		{"put:0; _flush2;", "get:5", []customFunction{{"put", true, 0}, {"_flush2", true, -1}, {"get", false, 5}}},
	} {
		if got, err := parseCustom(c.send, c.receive); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q, %q: got %v, %v, want %v", c.send, c.receive, got, err, c.want)
		}
	}
}

func TestParseCustomNamesTheVariableAtFault(t *testing.T) {
	for _, c := range []struct{ send, receive, want string }{
		{"put:6", "", `TRACE_CUSTOM_SEND: "put:6"`},
		{"put:", "", `TRACE_CUSTOM_SEND: "put:"`},
		{"put,flush", "", `TRACE_CUSTOM_SEND: "put,flush"`},
		{"put", "1get", `TRACE_CUSTOM_RECEIVE: "1get"`},
		{"", "get)\n#error", `TRACE_CUSTOM_RECEIVE: "get)\n#error"`},
		{"talk:1", "talk", "TRACE_CUSTOM_RECEIVE: talk is named twice"},
	} {
		if _, err := parseCustom(c.send, c.receive); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q, %q: got %v, want %s", c.send, c.receive, err, c.want)
		}
	}
}
