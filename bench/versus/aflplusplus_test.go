package main

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"statewalk/schemas"
)

func TestSeparatedMessages(t *testing.T) {
	input := schemas.Input{[]byte("USER a\r\n"), []byte(separator[:2]), {0}}
	data, err := joinMessages(input)
	if got := splitMessages(data); err != nil || !reflect.DeepEqual(got, input) {
		t.Errorf("got %q, %v, want %q", got, err, input)
	}
	if got := splitMessages([]byte(separator + "a" + separator + separator)); len(got) != 1 || string(got[0]) != "a" {
		t.Errorf("empty messages were kept: %q", got)
	}
	if _, err := joinMessages(schemas.Input{[]byte("a" + separator + "b")}); err == nil {
		t.Error("a seed with the separator in a message was taken")
	}
}

func TestStability(t *testing.T) {
	if got, err := checkStability("execs_done : 5\nstability         : 87.50%\n"); got != 0.875 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for stats, want := range map[string]string{"stability : 41.20%\n": "only 41.20%", "execs_done : 5\n": "no stability"} {
		if _, err := checkStability(stats); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", stats, err, want)
		}
	}
}

func TestOtherFilesAreNotTakenForLibdesock(t *testing.T) {
	for path, want := range map[string]string{"subjects/demo.toml": "not a shared library", os.Args[0]: "does not define bind"} {
		if err := checkLibdesock(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
