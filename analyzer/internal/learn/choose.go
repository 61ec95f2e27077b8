package learn

import (
	"cmp"
	"slices"

	"statewalk/schemas"
)

// Independent flags multiply states, and a large server has dozens. So up to fewFields are all taken. Of more,
// those are taken that explain the server's replies, and those that are machines of their own.
const fewFields = 5

// limit is how many states a number of fields may make. One variable with many values is a machine. Many states
// from many fields are only their combinations, and would thin out the effort that each gets.
func limit(fields int) int { return max(512>>fields, 32) }

// A partition gives each node of the tree a class.
type partition struct {
	class   []int32
	classes int
}

func (p partition) split(by []int32) partition {
	finer := partition{class: make([]int32, len(p.class))}
	numbers := map[int64]int32{}
	for i, class := range p.class {
		number, known := numbers[pair(class, by[i])]
		if !known {
			number = int32(len(numbers))
			numbers[pair(class, by[i])] = number
		}
		finer.class[i] = number
	}
	finer.classes = len(numbers)
	return finer
}

// decides reports whether the class gives the value.
func (p partition) decides(values []int32) bool {
	seen := make([]int32, p.classes)
	for i, class := range p.class {
		if seen[class] != 0 && seen[class] != values[i]+1 {
			return false
		}
		seen[class] = values[i] + 1
	}
	return true
}

// A choice is the places that are hashed, and the states that they make.
type choice struct {
	partition
	chosen []*candidate
	// guards has, for some of them, the one that must be set for it to count.
	guards map[*candidate]*candidate
}

func (t *tree) noChoice() choice {
	return choice{partition: partition{class: make([]int32, len(t.nodes)), classes: 1}}
}

// fields counts the bytes of one int once.
func (c *choice) fields(more ...*candidate) int {
	type field struct {
		word wordKey
		half uint64
	}
	distinct := map[field]bool{}
	for _, each := range slices.Concat(c.chosen, more) {
		distinct[field{each.word, each.place.Offset / 4}] = true
	}
	return len(distinct)
}

// take reports false if the candidate would make too many states.
func (c *choice) take(next *candidate) bool {
	if c.decides(next.at()) {
		return true
	}
	finer := c.split(next.at())
	if finer.classes > limit(c.fields(next)) {
		return false
	}
	c.partition, c.chosen = finer, append(c.chosen, next)
	return true
}

// rank puts first the candidates that say most, and among equals those that are easiest to name.
func rank(candidates []*candidate) {
	onHeap := func(c *candidate) bool { return c.place.Object.Storage == schemas.StorageHeap }
	slices.SortStableFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(
			cmp.Compare(a.grade, b.grade), cmp.Compare(len(b.values), len(a.values)), cmp.Compare(b.hint, a.hint),
			cmp.Compare(a.obscurity(), b.obscurity()), compareBools(onHeap(a), onHeap(b)), cmp.Compare(a.place.Object.Size, b.place.Object.Size),
		)
	})
}

// obscurity is lowest for a flag or an enum, and highest for a byte of some larger number.
func (c *candidate) obscurity() int {
	if c.place.View == schemas.ViewByte && slices.Max(c.values) < uint64(len(c.values)) {
		return -1
	}
	return slices.Index([]schemas.View{schemas.ViewText, schemas.ViewPointer, schemas.ViewSet, schemas.ViewByte, schemas.ViewCount}, c.place.View)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// choose takes ranked candidates.
func (t *tree) choose(candidates []*candidate) choice {
	first := map[uint64]*candidate{}
	distinct := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool {
		if twin := first[c.fingerprint()]; twin != nil {
			twin.company++
			return true
		}
		first[c.fingerprint()] = c
		return false
	})
	all := t.noChoice()
	take := func(c *candidate) bool { return all.take(c) && all.fields() <= fewFields }
	trusted, unproven := t.sift(distinct)
	if len(trusted) == 0 && len(distinct) > mostJudged || slices.ContainsFunc(trusted, func(c *candidate) bool { return !take(c) }) {
		return t.chooseAmongMany(distinct)
	}
	others := slices.DeleteFunc(slices.Clone(distinct), func(c *candidate) bool { return slices.Contains(all.chosen, c) })
	// Replies may well tell a count.
	t.explain(&all, slices.DeleteFunc(slices.Clone(others), func(c *candidate) bool { return slices.Contains(unproven, c) && c.mayCount() }), true)
	for _, c := range unproven {
		if c.isFlag(all.partition) && !take(c) {
			return t.chooseAmongMany(distinct)
		}
	}
	for _, c := range others {
		if len(all.chosen) == 0 {
			take(c)
		}
	}
	// A label has room for the first few.
	slices.SortStableFunc(all.chosen, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.grade, b.grade), cmp.Compare(len(b.moves), len(a.moves)))
	})
	t.guard(&all)
	return all
}
