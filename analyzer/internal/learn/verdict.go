package learn

import (
	"math/bits"
	"slices"

	"statewalk/schemas"
)

// A reason says why a place is no state.
type reason string

const (
	unrepeatable reason = "differs between runs"
	ticking      reason = "changes with every request"
	counting     reason = "counter or nonce"
	manyValued   reason = "data"
	echoing      reason = "follows the last request or reply"
	clock        reason = "clock"
	buffer       reason = "I/O buffer"
	text         reason = "text"
	scratch      reason = "scratch memory"
	leftover     reason = "an allocator's leftovers"
	unneeded     reason = "adds nothing, or too many states"
)

// A grade says how much a place that is no noise looks like state. Lower is better.
type grade int

const (
	// A machine's next value depends on its own and on the message, and some take several messages to reach.
	machine grade = iota
	// A register keeps what some messages put there.
	register
	// An incidental place looks like a trace that the work left behind. It counts if it explains replies.
	incidental
	// A doubtful place counts only if there is no other.
	doubtful
)

// A verdict has a reason, or else a grade.
type verdict struct {
	noise reason
	grade grade
}

// judge goes from what is certain and cheap to see to what is neither.
func (s *series) judge() verdict {
	const tolerated = 50
	switch {
	case s.unrepeated*tolerated > len(s.moves):
		return verdict{noise: unrepeatable}
	case s.fansOut() && s.settles():
		return verdict{noise: manyValued}
	case s.fansOut():
		return verdict{noise: counting}
	}
	own, plain := s.predictions()
	// Nearly all of what the message leaves open follows from the place's own value.
	autonomous := plain.errors() >= 2 && own.errors()*8 <= plain.errors()
	switch {
	case s.ticks():
		return verdict{noise: ticking}
	case (s.counts(own.errors()*10 < len(s.moves)) || s.isQuantity() || s.isTally()) && (!autonomous || !s.isCombination()):
		return verdict{noise: counting}
	case s.followsDepth():
		return verdict{noise: ticking}
	case autonomous && own.tested() >= len(s.values) && (own.errors()*20 <= len(s.moves) || !s.isScattered()) && s.isChain():
		return verdict{grade: machine}
	case s.forgets() || s.mirrorsReply() || s.movedByAnything():
		return verdict{noise: echoing}
	case s.isScattered() || s.namesRequest():
		return verdict{grade: doubtful}
	case s.isRestless() && !s.isOneWay() || !s.isHabitual() && !s.isDeliberate():
		return verdict{grade: incidental}
	}
	return verdict{grade: register}
}

// predictions guesses the value after each message that can move it: from the message and the value before, and from the message alone.
func (s *series) predictions() (own, plain guess) {
	at := s.at()
	for _, m := range s.movers() {
		for _, n := range s.messages[m].nodes {
			own.add(pair(m, at[s.nodes[n].parent]), int64(at[n]))
			plain.add(int64(m), int64(at[n]))
		}
	}
	return own, plain
}

// fansOut reports whether the place takes its values from the messages. A state has few successors, however many
// states there are. Data has more with each new message, so many of them have been seen just once.
func (s *series) fansOut() bool {
	const mostSuccessors, enoughRare, smallNumber = 16, 3, 16
	type tally struct{ successors, rare int }
	seen := map[[2]int32]int{}
	for _, m := range s.moves {
		seen[[2]int32{m.from, m.to}]++
	}
	from := make([]tally, len(s.values))
	for arc, count := range seen {
		if from[arc[0]].successors++; count == 1 && (s.values[arc[1]] >= smallNumber || s.place.View != schemas.ViewByte) {
			from[arc[0]].rare++
		}
	}
	return slices.ContainsFunc(from, func(t tally) bool { return t.successors > mostSuccessors || t.rare >= enoughRare }) || s.isLength()
}

// isLength reports whether messages of several lengths set it to their length, give or take a constant.
func (s *series) isLength() bool {
	const enoughLengths = 4
	lengths, moves := map[byte]map[int32]bool{}, map[byte]int{}
	for _, m := range s.moves {
		excess := byte(len(s.messages[s.nodes[m.node].message].data)) - byte(s.values[m.to])
		if lengths[excess] == nil {
			lengths[excess] = map[int32]bool{}
		}
		lengths[excess][m.to] = true
		if moves[excess]++; len(lengths[excess]) >= enoughLengths && 3*len(lengths[excess]) >= 2*(len(s.values)-1) && 3*moves[excess] >= len(s.moves) {
			return s.place.View == schemas.ViewByte
		}
	}
	return false
}

// isChain reports whether a good part of its values are reached, time and again, only by way of others.
func (s *series) isChain() bool {
	direct, indirect := make([]bool, len(s.values)), make([]int, len(s.values))
	for _, m := range s.moves {
		direct[m.to], indirect[m.to] = direct[m.to] || m.from == 0 && s.nodes[m.node].whole && !s.messages[s.nodes[m.node].message].isRare(), indirect[m.to]+min(int(m.from), 1)
	}
	deep := 0
	for value := 1; value < len(s.values); value++ {
		if !direct[value] && indirect[value] >= 2 {
			deep++
		}
	}
	return deep > 0 && 4*deep >= len(s.values)-1
}

// isScattered reports whether a byte has several values that are neither an enum's nor made of flags.
func (s *series) isScattered() bool {
	const several, smallNumber, mostFlags = 4, 16, 2
	flagged := 0
	for _, m := range s.moves {
		if m.to == 0 || bits.OnesCount64(s.values[m.from]^s.values[m.to]) <= mostFlags {
			flagged++
		}
	}
	return s.place.View == schemas.ViewByte && len(s.values) >= several && 4*flagged < 3*len(s.moves) &&
		slices.ContainsFunc(s.values, func(v uint64) bool { return v >= uint64(smallNumber+4*len(s.values)) && v != 0xff })
}

// settles reports whether one message always puts the same value there, as it does with data and not with a sum or a nonce.
func (s *series) settles() bool {
	var g guess
	for _, m := range s.moves {
		if m.to != 0 {
			g.add(int64(s.nodes[m.node].message), int64(m.to))
		}
	}
	return g.errors()*4 <= g.tested()
}
