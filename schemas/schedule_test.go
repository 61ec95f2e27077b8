package schemas

import (
	"reflect"
	"testing"
)

func TestSchedulesAreWrittenAndRead(t *testing.T) {
	for text, want := range map[string]Schedule{"1": {Seed: 1}, "4294967295@2": {Seed: 1<<32 - 1, From: 2}} {
		if got, err := ParseSchedule(text); err != nil || got != want || got.String() != text {
			t.Errorf("%s is read as %#v, %v", text, got, err)
		}
		finding := &Finding{Schedule: want, Threads: [][]Frame{{{Function: "wait"}}}}
		if got := must(Decode(must(Encode(finding)))); !reflect.DeepEqual(got, finding) {
			t.Errorf("%+v is decoded as %+v", finding, got)
		}
	}
	for _, text := range []string{"", "@", "1@", "@1", "-1", "1@-1", "4294967296", "1@2@3", "1@99999999", "x"} {
		if got, err := ParseSchedule(text); err == nil {
			t.Errorf("%q is read as %#v", text, got)
		}
	}
}
