package mutator

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"statewalk/schemas"
)

func walkOf(message string, dictionary [][]byte, donors ...schemas.Input) *Mutator {
	parent := schemas.Input{[]byte("first"), []byte(message), []byte("last")}
	return New(&schemas.Job{Task: schemas.TaskDeterministic, Parent: parent, Position: 1, Donors: donors}, dictionary)
}

// results lists what each operator of a walk makes of the target message.
func results(t *testing.T, m *Mutator) map[string][]string {
	t.Helper()
	byName := map[string][]string{}
	for step := range m.Steps() {
		if in, names, ok := m.Input(step); ok {
			if len(in) != 3 || string(in[0]) != "first" || string(in[2]) != "last" || len(names) != 1 {
				t.Fatalf("step %d gives %q by %v", step, in, names)
			}
			byName[names[0]] = append(byName[names[0]], string(in[1]))
		}
	}
	return byName
}

func TestWalkOperators(t *testing.T) {
	for _, c := range []struct {
		name, message string
		// The operator's results start with these, and there are count in all.
		want  string
		count int
	}{
		{"walk-overwrite-token", "abc", "Xbc|YZc|aXc|aYZ|abX", 5},
		{"walk-insert-token", "a", "Xa|YZa|aX|aYZ", 4},
		{"walk-flip-1-bit", "\x00", "\x80|\x40|\x20|\x10|\x08|\x04|\x02|\x01", 8},
		{"walk-flip-2-bits", "\x00", "\xc0|\x60|\x30|\x18|\x0c|\x06|\x03", 7},
		{"walk-flip-4-bits", "\x00\x00", "\xf0\x00|\x78\x00|\x3c\x00|\x1e\x00|\x0f\x00|\x07\x80|\x03\xc0", 13},
		{"walk-flip-1-byte", "\x00\x0f", "\xff\x0f|\x00\xf0", 2},
		{"walk-flip-2-bytes", "\x00\x00\x00", "\xff\xff\x00|\x00\xff\xff", 2},
		{"walk-flip-4-bytes", "\x00\x00\x00\x00\x00", "\xff\xff\xff\xff\x00|\x00\xff\xff\xff\xff", 2},
		// Of 70 sums, flips gave 1, 2, 4, 8, 16, 32, 3, 6, 12, 24, 15, 30, -1 and -16.
		{"walk-arithmetic-8", "\x00", "\xfe|\xfd|\xfc|\x05|\xfb", 56},
		// Only a borrow is new, and -1 is a flip.
		{"walk-arithmetic-16", "\x00\x00", "\xfe\xff|\xfd\xff", 2 * 34},
		{"walk-arithmetic-32", "\x00\x00\x00\x00", "\xfe\xff\xff\xff|\xfd\xff\xff\xff", 2 * 34},
		{"walk-interesting-8", "\x00", "\x64|\x7f", 2},
		{"walk-interesting-16", "\x00\x00", "\x80\xff|\x7f\xff|\xe8\x03|\xff\x7f|\xff\x80|\x03\xe8", 6},
		{"walk-interesting-32", "\x00\x00\x00\x00", "\x80\xff\xff\xff|\x00\x80\xff\xff|\x7f\xff\xff\xff|\xfa\x00\x00\xfa", 10},
		{"walk-splice", "a1cd", "0123|a123|a1c3", 3},
	} {
		got := results(t, walkOf(c.message, input("X|YZ"), input("skipped|0123")))[c.name]
		var want []string
		for _, message := range input(c.want) {
			want = append(want, string(message))
		}
		if len(got) != c.count || !slices.Equal(got[:len(want)], want) {
			t.Errorf("%s of %q gives %d results, %q; want %d, starting with %q", c.name, c.message, len(got), got, c.count, want)
		}
	}
}

func TestWalkGivesEachEditExactlyOnce(t *testing.T) {
	const seed = 1
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, seed))
	for range 20 {
		message := make([]byte, 1+random.IntN(12))
		for i := range message {
			message[i] = []byte{0, 0, 0xff, 0xff, 0x7f, 1, byte(random.Uint32())}[random.IntN(7)]
		}
		want := map[string]int{}
		for _, edit := range wordEdits() {
			for step := range len(message) * edit.variants {
				changed := bytes.Clone(message)
				if edit.apply(changed[step/edit.variants:], step%edit.variants) && !bytes.Equal(changed, message) {
					want[string(changed)] = 1
				}
			}
		}
		got := map[string]int{}
		for _, messages := range results(t, walkOf(string(message), nil)) {
			for _, changed := range messages {
				got[changed]++
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the walk of %q repeats or loses inputs: %d distinct of %d", message, len(got), len(want))
		}
	}
}

func TestWalkStartsWithTheDictionary(t *testing.T) {
	if in, _, _ := walkOf("NOOP\r\n", input("SITE")).Input(0); string(in[1]) != "SITE\r\n" {
		t.Errorf("the first step gives %q", in)
	}
}

func TestWalkLengthIgnoresDonors(t *testing.T) {
	alone, many := walkOf("abc", nil), walkOf("abc", nil, slices.Repeat([]schemas.Input{input("x")}, 9)...)
	if alone.Steps() != many.Steps() {
		t.Errorf("the walk has %d steps without donors and %d with", alone.Steps(), many.Steps())
	}
	if in, _, ok := many.Input(many.Steps()); ok {
		t.Errorf("the step after the last gives %q", in)
	}
}
