package statesuite

import (
	"math"
	"strings"
	"testing"

	"statewalk/schemas"
)

func TestScore(t *testing.T) {
	for _, c := range []struct {
		name string
		// A sample is the letter of its true state, and that of its inferred one.
		samples string
		want    Score
	}{
		{"right", "Ax Ax By Cz", Score{1, 1, 3}},
		{"all merged", "Ax Ax Ax Bx Cx", Score{1.0 / 3, 1, 1}},
		// Only the pairs of a sample with itself are left: 4/16 of A's, and 2/4 of B's.
		{"all split", "Ap Aq Ar As Bt Bu", Score{1, (1.0/4 + 1.0/2) / 2, 6}},
		// x weighs 2 and y 1, so 3 of 2² + 1² are right.
		{"two of three merged", "Ax Bx Cy", Score{3.0 / 5, 1, 2}},
		{"the same, with a common state", "Ax Bx" + strings.Repeat(" Cy", 100), Score{3.0 / 5, 1, 2}},
		{"one halved", "Ax Ay Bz", Score{1, (1.0/2 + 1) / 2, 3}},
		// The cells weigh 3/4, 1/4 and 1, whose squares make 26/16. x weighs 3/4 and y 5/4, which make 34/16.
		{"a stray", "Ax Ax Ax Ay By By", Score{26.0 / 34, 26.0 / 32, 2}},
		{"unrelated", "Ax Ay Bx By", Score{0.5, 0.5, 2}},
		{"empty", "", Score{}},
	} {
		var confusion Confusion
		for sample := range strings.FieldsSeq(c.samples) {
			confusion.Add(sample[:1], sample[1:], nil)
		}
		got := confusion.Score()
		if off := math.Abs(got.Precision-c.want.Precision) + math.Abs(got.Recall-c.want.Recall); !(off < 1e-9) || got.States != c.want.States {
			t.Errorf("%s: the score is %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestConfusionShowsShortestInputs(t *testing.T) {
	var confusion Confusion
	confusion.Add("open", "2", schemas.Input{[]byte("a\x1b")})
	confusion.Add("open", "7", schemas.Input{[]byte("long"), []byte("er")})
	confusion.Add("open", "7", schemas.Input{[]byte("b"), []byte("c")})
	want := `precision 1.000, recall 0.556, 2 states
  open: 3 samples in 2 states
        2 in 7      ["b" "c"]
        1 in 2      ["a\x1b"]
`
	if got := confusion.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
