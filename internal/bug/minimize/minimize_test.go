package minimize

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"statewalk/schemas"
)

func split(text string) schemas.Input { return bytes.Split([]byte(text), []byte("|")) }

func join(input schemas.Input) string { return string(bytes.Join(input, []byte("|"))) }

func TestInput(t *testing.T) {
	noise := make([]byte, 9000)
	for i := range noise {
		noise[i] = byte('a' + i*i%23)
	}
	for _, c := range []struct {
		input, needs, want string
		tries              int
	}{
		{"a|b|LOGIN me|c|d|e|BUG now|f", `LOGIN[^|]*\|.*BUG`, "LOGIN|BUG", 150},
		{"PUT " + string(noise), `^PUT [^|]{1000}`, "PUT " + strings.Repeat("0", 1000), 400},
		{"x|(|)|BUG", `^x\|(\(\|\)\|)?BUG$`, "x|BUG", 50},
		{"A<=>B", `^A(<=>)?B$`, "AB", 50},
		{"eleven byteBUG", `^([^|]{11})?BUG`, "BUG", 100},
		{"anything|goes", ``, "0", 20},
	} {
		input, needs, tries := split(c.input), regexp.MustCompile(c.needs), 0
		got, err := Input(input, func(candidate schemas.Input) (bool, error) {
			tries++
			if len(candidate) == 0 || slices.ContainsFunc(candidate, func(m []byte) bool { return len(m) == 0 }) {
				t.Fatalf("it tried %q", candidate)
			}
			return needs.MatchString(join(candidate)), nil
		})
		if err != nil || join(got) != c.want || tries > c.tries || join(input) != c.input {
			t.Errorf("%.30q became %.30q in %d tries (%v), want %.30q in %d", c.input, join(got), tries, err, c.want, c.tries)
		}
	}
}

func TestThePiecesOfARequestAreJoined(t *testing.T) {
	last := split("HI|A\n|B|U|G")
	got, err := Conversation(last, func(candidate schemas.Input) (bool, error) {
		passes := string(bytes.Join(candidate, nil)) == "HIA\nBUG"
		if passes {
			last = candidate
		}
		return passes, nil
	}, func(i int) bool { return string(last[i]) == "HI" })
	if join(got) != "HI|A\n|BUG" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnErrorLeavesTheBestSoFar(t *testing.T) {
	tries := 0
	got, err := Input(split("a|b|c|d"), func(schemas.Input) (bool, error) {
		tries++
		if tries > 1 {
			return true, ErrDeadline
		}
		return true, nil
	})
	if join(got) != "a|b" || !errors.Is(err, ErrDeadline) || tries != 2 {
		t.Errorf("got %q, %v after %d tries", got, err, tries)
	}
	if got, err := Input(split("a|b"), Until(time.Time{}, nil)); join(got) != "a|b" || !errors.Is(err, ErrDeadline) {
		t.Errorf("with no time: got %q, %v", got, err)
	}
}

func TestCorpusKeepsAllFeaturesAndNothingSpare(t *testing.T) {
	if got := Corpus([]Item[int]{{[]int{1, 2}, 9}, {[]int{1, 2}, 3}, {[]int{1}, 1}, {nil, 0}}); !slices.Equal(got, []int{1}) {
		t.Errorf("got %v, want the smaller of the two that have everything", got)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		items, all, holders := make([]Item[int], 12), map[int]bool{}, map[int]int{}
		for i := range items {
			items[i] = Item[int]{random.Perm(20)[:random.IntN(8)], random.IntN(9)}
			for _, f := range items[i].Features {
				all[f] = true
			}
		}
		chosen := Corpus(items)
		for _, i := range chosen {
			for _, f := range items[i].Features {
				holders[f]++
			}
		}
		spare := func(i int) bool { return count(items[i].Features, func(f int) bool { return holders[f] == 1 }) == 0 }
		if len(holders) != len(all) || slices.ContainsFunc(chosen, spare) {
			t.Fatalf("of %v it chose %v", items, chosen)
		}
	}
}
