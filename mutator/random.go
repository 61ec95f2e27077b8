package mutator

import "math/bits"

// A source draws the choices of the stacked operators.
type source interface {
	// below returns a number from 0 to n-1; n is at least 1.
	below(n int) int
}

// A splitMix is the SplitMix64 generator. Stored jobs are expanded again on
// resume and on other machines, so the numbers must not depend on Go's library.
type splitMix uint64

// newRandom gives each step a stream of its own, so that steps can be taken in any order.
func newRandom(seed uint64, step int) splitMix {
	r := splitMix(seed)
	r = splitMix(r.next() ^ uint64(step))
	return splitMix(r.next())
}

func (r *splitMix) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// below is biased by at most n in 2⁶⁴, which no campaign can notice.
func (r *splitMix) below(n int) int {
	high, _ := bits.Mul64(r.next(), uint64(n))
	return int(high)
}

// pick returns one of items, which must not be empty.
func pick[T any](r source, items []T) T { return items[r.below(len(items))] }
