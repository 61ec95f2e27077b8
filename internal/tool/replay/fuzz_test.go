package replay

import (
	"fmt"
	"testing"
)

func FuzzParseSweep(f *testing.F) {
	for _, seed := range []string{"0:100:5", "7:7:1000", "0:1000:1", "5:1:1", "::"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		epsilons, err := ParseSweep(text)
		if err != nil {
			return
		}
		var from, to, step int
		if _, err := fmt.Sscanf(text, "%d:%d:%d", &from, &to, &step); err != nil || len(epsilons) != (to-from)/step+1 || len(epsilons) > maxSweep {
			t.Fatalf("%q gives %d (%v)", text, epsilons, err)
		}
		for i, epsilon := range epsilons {
			if epsilon != from+i*step || epsilon < 0 || epsilon > MaxEpsilon {
				t.Fatalf("%q gives %d", text, epsilons)
			}
		}
	})
}
