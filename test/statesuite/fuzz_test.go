package statesuite

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func FuzzParseSeeds(f *testing.F) {
	f.Add("# First.\n\"a\\r\\n\"\n`b`\n\n\"\\x00\\xff\"\n")
	f.Fuzz(func(t *testing.T, listing string) {
		inputs, err := parseSeeds(listing)
		if err != nil {
			return
		}
		var written strings.Builder
		for _, input := range inputs {
			for _, message := range input {
				fmt.Fprintf(&written, "%q\n", message)
			}
			written.WriteString("\n")
		}
		if again, err := parseSeeds(written.String()); err != nil || !reflect.DeepEqual(again, inputs) {
			t.Fatalf("%q reads back as %q, %v", inputs, again, err)
		}
	})
}

func FuzzParseSteps(f *testing.F) {
	f.Add("reply 3232300a\nstate connected\nend\nend\n", false)
	f.Add("state idle\nreply 00\nstate open\nend", true)
	f.Fuzz(func(t *testing.T, out string, binary bool) {
		truths, err := (&Server{binary: binary}).parseSteps(out)
		if ends := strings.Count("\n"+out, "\nend"); err == nil && len(truths) != ends {
			t.Fatalf("%q ends %d inputs, and gives %d", out, ends, len(truths))
		}
	})
}
