package mutator

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"statewalk/schemas"
)

func TestProbesRepeatDropAndVary(t *testing.T) {
	seed := schemas.Input{[]byte("USER bob\r\n"), []byte("PASS 12\r\n"), {1, 2, 3, 4}, {}, []byte("QUIT\r\n")}
	before := slices.Clone(seed)
	for i := range before {
		before[i] = bytes.Clone(before[i])
	}
	probes := Probes([]schemas.Input{seed})
	if len(probes) != probesPerMessage*len(seed) || !reflect.DeepEqual(probes, Probes([]schemas.Input{before})) || !reflect.DeepEqual(seed, before) {
		t.Fatalf("there are %d probes, they differ from call to call, or the seed has changed", len(probes))
	}
	for what, shows := range map[string]func(schemas.Input) bool{
		"a message many times": func(p schemas.Input) bool { return len(p) > stutterLength && bytes.Equal(p[stutterLength-1], seed[0]) },
		"PASS without USER":    func(p schemas.Input) bool { return bytes.Equal(p[0], seed[1]) },
		"another name": func(p schemas.Input) bool {
			return bytes.HasPrefix(p[0], []byte("USER ")) && bytes.HasSuffix(p[0], []byte("\r\n")) && !bytes.Equal(p[0], seed[0])
		},
	} {
		if !slices.ContainsFunc(probes, shows) {
			t.Errorf("no probe has %s", what)
		}
	}
	if got := Probes([]schemas.Input{{}}); got != nil {
		t.Errorf("an empty input has the probes %q", got)
	}
}
