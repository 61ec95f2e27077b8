package learn

import (
	"slices"

	"statewalk/analyzer/internal/memdiff"
)

// follows reports whether a byte only ever changes as the upper part of the number below it would, which is noise for a reason.
func (w *word) follows(index int, why reason) bool {
	const tolerated, smallNumber = 20, 16
	changes, own := 0, 0
	for _, e := range w.events {
		oldLow, newLow, oldHigh, newHigh := byte(e.Old>>(8*index-8)), byte(e.New>>(8*index-8)), byte(e.Old>>(8*index)), byte(e.New>>(8*index))
		if oldHigh == newHigh {
			continue
		}
		changes++
		carried := newHigh == oldHigh+1 && newLow < oldLow || newHigh == 0 && newLow == 0
		// A number that is copied or made up may have any upper part. Beside a counter, a small one is more likely a field of its own.
		if oldLow == newLow || !carried && (index%4 == 0 || why == ticking) && max(oldHigh, newHigh) < smallNumber {
			own++
		}
	}
	return own*tolerated <= changes && (changes > 0 || index%4 != 0)
}

// lowest is the first descriptor after the standard ones.
const lowest = 3

// isReopened reports whether the int at a byte only holds low descriptors, and one message puts different ones there.
func (t *tree) isReopened(w *word, index int) bool {
	const highest = 63
	number := func(word uint64) int32 { return int32(word >> (8 * index)) }
	isOpen := func(n int32) bool { return n >= lowest && n <= highest }
	if start := number(w.initial); index%4 != 0 || start != 0 && !isOpen(start) {
		return false
	}
	// Flags and enums come to rest, or at least follow from their own past.
	outcomes, restless := map[[2]int32]int32{}, false
	for _, e := range w.events {
		from, to, message := number(e.Old), number(e.New), t.nodes[e.node].message
		switch {
		case from == to || to == 0 || to == -1:
			continue
		case !isOpen(to):
			return false
		}
		earlier, seen := outcomes[[2]int32{message, from}]
		restless = restless || seen && earlier != to || outcomes[[2]int32{message, to}] == from && isOpen(from)
		outcomes[[2]int32{message, from}] = to
	}
	return restless
}

// isDescriptor reports whether the int at a byte starts as -1, and otherwise holds what open returns.
func (w *word) isDescriptor(index int) bool {
	const highest = 1023
	number := func(word uint64) int32 { return int32(word >> (8 * index)) }
	return index%4 == 0 && number(w.initial) == -1 && !slices.ContainsFunc(w.events, func(e event) bool {
		return number(e.New) != -1 && (number(e.New) < lowest || number(e.New) > highest)
	})
}

// clockBytes has the bytes that hold a time. The server's clocks start at a fixed one, so a time stamp can
// be the same in every run, and would pass for a flag.
func (w *word) clockBytes() (mask uint8) {
	// Among the values that mutants leave in a string, some look like anything.
	const tolerated = 4
	looks := map[uint8]int{}
	for _, e := range w.events {
		switch {
		case e.Text != 0 && !isTime(e.New):
		case isTime(e.New):
			looks[0xff]++
		case isTime(e.New >> 32):
			looks[0xf0]++
		case isTime(uint64(uint32(e.New))):
			looks[0x0f]++
		}
	}
	for bytes, times := range looks {
		changes := 0
		for _, e := range w.events {
			if memdiff.NonZero(e.Old^e.New)&memdiff.NonZero(e.New)&bytes != 0 {
				changes++
			}
		}
		if times*tolerated >= changes {
			mask |= bytes
		}
	}
	return mask
}

// isTime is true of the year before and after the start of those clocks, and of the first hour after a day of uptime, in seconds down to nanoseconds.
func isTime(n uint64) bool {
	const firstSecond, lastSecond, uptime, hour = 1_767_225_600, 1_830_297_600, 86400, 3600
	for range 4 {
		if n >= firstSecond && n < lastSecond || n >= uptime && n < uptime+hour {
			return true
		}
		n /= 1000
	}
	return false
}
