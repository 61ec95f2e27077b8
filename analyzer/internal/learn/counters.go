package learn

import (
	"slices"

	"statewalk/schemas"
)

// ticks reports whether most messages move it, and where to does not depend on which.
func (s *series) ticks() bool {
	const enoughMessages = 3
	at, always, judged := s.at(), 0, 0
	var next guess
	for _, m := range s.messages {
		if len(m.nodes) < 2 {
			continue
		}
		judged++
		if !slices.ContainsFunc(m.nodes, func(n int32) bool { return at[n] == at[s.nodes[n].parent] }) {
			always++
			for _, n := range m.nodes {
				next.add(int64(at[s.nodes[n].parent]), int64(at[n]))
			}
		}
	}
	// A message that is repeated at once shows that it is not just a conversation that never stands still.
	repeated := slices.ContainsFunc(s.moves, func(m move) bool {
		n := s.nodes[m.node]
		return n.parent != 0 && s.nodes[n.parent].message == n.message
	})
	return repeated && always >= enoughMessages && (always*10 >= judged*9 || always*4 >= judged && next.errors()*20 <= next.tested())
}

// counts reports whether it keeps moving on to new values for as long as some message keeps coming.
// determined says that its own value and the message nearly always give the next.
func (s *series) counts(determined bool) bool {
	const endless, suspicious = 11, 4
	at := s.at()
	// row is how many equal messages have just moved it, one after the other.
	row, stops := make([]int8, len(s.nodes)), false
	for i := 1; i < len(s.nodes); i++ {
		n := s.nodes[i]
		same := n.parent != 0 && s.nodes[n.parent].message == n.message
		switch {
		case at[i] == at[n.parent]:
			stops = stops || same && row[n.parent] >= 2
		case same:
			row[i] = min(row[n.parent]+1, endless)
		default:
			row[i] = 1
		}
	}
	onward, ones := s.direction()
	if slices.Contains(row, endless) && len(s.values) > endless && onward >= resetting {
		return true
	}
	if onward < always || stops {
		return false
	}
	for _, m := range s.movers() {
		from, rests := map[int32]bool{}, false
		for _, n := range s.messages[m].nodes {
			if before := at[s.nodes[n].parent]; at[n] != before {
				from[before] = true
			} else {
				rests = true
			}
		}
		if len(from) >= suspicious && (!determined || !rests) {
			return true
		}
	}
	return ones && !s.saturates()
}

// isQuantity reports whether one message has added 1 to several values, and has done so whenever it came again at once.
// That is the length of a list or a queue, however it goes down.
func (s *series) isQuantity() bool {
	several := map[schemas.View]int{schemas.ViewByte: 4, schemas.ViewCount: 2}[s.place.View]
	at := s.at()
	adds := func(n int32) bool { return n != 0 && s.values[at[n]] == s.values[at[s.nodes[n].parent]]+1 }
	return several > 0 && slices.ContainsFunc(s.movers(), func(m int32) bool {
		follows := func(n node) bool { return adds(n.parent) && s.nodes[n.parent].message == m }
		from := map[int32]bool{}
		for _, n := range s.messages[m].nodes {
			if adds(n) {
				from[at[n]] = true
			} else if follows(s.nodes[n]) {
				return false
			}
		}
		return len(from) >= several && !slices.ContainsFunc(s.messages[m].endings, follows)
	})
}

// isTally reports whether it only ever adds 1 or starts again, one message has added to several values, and that has had
// little chance to go on from the last.
// Such a count of whole transactions rests in the midst of each.
func (s *series) isTally() bool {
	const enoughChances, perEnding = 6, 3
	several := 2
	for _, m := range s.moves {
		if m.to == 0 {
			several = 3
		} else if byte(s.values[m.to]-s.values[m.from]) != 1 || s.place.View != schemas.ViewByte && s.place.View != schemas.ViewCount {
			return false
		}
	}
	at, last := s.at(), int32(len(s.values)-1)
	type record struct {
		from            map[int32]bool
		moved, sent, at int
	}
	records := map[int32]*record{}
	for _, m := range s.movers() {
		records[m] = &record{from: map[int32]bool{}}
		for _, n := range s.messages[m].endings {
			if at[n.parent] == last {
				records[m].at += perEnding
			}
		}
	}
	for i, n := range s.nodes {
		switch r := records[n.message]; {
		case r == nil || i == 0:
		case at[n.parent] == last:
			r.at++
		case at[i] > at[n.parent]:
			r.from[at[n.parent]], r.moved, r.sent = true, r.moved+1, r.sent+1
		default:
			r.sent++
		}
	}
	repeats, chances := false, 0
	for _, r := range records {
		if len(r.from) >= several {
			repeats, chances = true, chances+r.at*r.moved/r.sent
		}
	}
	return repeats && chances < enoughChances
}

// isCombination reports whether several messages take it on from some values and back to its start from several others.
// Such are the steps of a sequence that has to be sent in order. What counts is not reset by the thing that it counts.
func (s *series) isCombination() bool {
	const several = 2
	onward, back := map[int32]bool{}, map[int32]map[int32]bool{}
	for _, m := range s.moves {
		message := s.nodes[m.node].message
		switch {
		case m.to != 0:
			onward[message] = true
		case back[message] == nil:
			back[message] = map[int32]bool{m.from: true}
		default:
			back[message][m.from] = true
		}
	}
	both := 0
	for message := range onward {
		if len(back[message]) >= several {
			both++
		}
	}
	return both >= several
}

// How a series moves: any way, on to later values or back to the first, or only on.
const (
	anyWay = iota
	resetting
	always
)

// direction takes values to be later if they appeared later, so that it holds for nonces as for numbers.
// ones says that each move adds 1.
func (s *series) direction() (way int, ones bool) {
	// A byte that wraps around, or a nonce that comes up twice, is no move back.
	const tolerated = 20
	resets, back, ones := 0, 0, s.place.View == schemas.ViewByte || s.place.View == schemas.ViewCount
	for _, m := range s.moves {
		step := byte(s.values[m.to] - s.values[m.from])
		switch ones = ones && step == 1; {
		case m.to == 0:
			resets++
		case m.to < m.from && int8(step) <= 0:
			back++
		}
	}
	switch {
	case (resets+back)*tolerated <= len(s.moves):
		return always, ones
	case back*tolerated <= len(s.moves):
		return resetting, ones
	}
	return anyWay, ones
}

// saturates reports whether a message that has moved it has come again, and then not moved it or ended the conversation.
// Without that, 1 may be the first of many.
func (s *series) saturates() bool {
	at, movers := s.at(), s.movers()
	for i, n := range s.nodes {
		if _, moves := slices.BinarySearch(movers, n.message); i > 0 && moves && at[i] != 0 && at[i] == at[n.parent] {
			return true
		}
	}
	return slices.ContainsFunc(movers, func(m int32) bool {
		return slices.ContainsFunc(s.messages[m].endings, func(n node) bool { return at[n.parent] != 0 })
	})
}

// followsDepth reports whether the number of messages decides its value, whichever they were.
func (s *series) followsDepth() bool {
	at := s.at()
	byDepth := map[int32]int32{}
	for i, n := range s.nodes {
		if value, known := byDepth[n.depth]; known && value != at[i] {
			return false
		}
		byDepth[n.depth] = at[i]
	}
	return slices.ContainsFunc(s.moves, func(m move) bool {
		return slices.ContainsFunc(s.messages[s.nodes[m.node].message].nodes, func(n int32) bool { return s.nodes[n].depth != s.nodes[m.node].depth })
	})
}
