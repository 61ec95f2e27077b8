package disk

import "testing"

func FuzzParseSize(f *testing.F) {
	for _, seed := range []string{"500MB", "1.5 GiB", "2g", "0", "99999999999T", "-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := ParseSize(text)
		if err != nil {
			return
		}
		// String rounds to a tenth of the unit.
		again, err := ParseSize(size.String())
		if size < 0 || err != nil || max(again-size, size-again) > size/20+1 {
			t.Fatalf("%q is %d, shown as %v, which is %d, %v", text, int64(size), size, int64(again), err)
		}
	})
}
