package tlsh

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add(strings.Repeat("a5", digestSize), strings.Repeat("0F", digestSize))
	f.Add("T1", "")
	f.Fuzz(func(t *testing.T, first, second string) {
		a, err := Parse(first)
		if err != nil {
			return
		}
		if !strings.EqualFold(a.String(), first) {
			t.Fatalf("%s became %s", first, a)
		}
		if b, err := Parse(second); err == nil {
			distance, metric := Compare(&a, &b)
			if metric > distance || distance != Distance(&b, &a) || (distance == 0) != (a == b) {
				t.Fatalf("%s and %s: distance %d, metric %d", a, b, distance, metric)
			}
		}
	})
}
