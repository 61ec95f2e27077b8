package learn

import "slices"

// isHabitual reports whether some message sets it time and again. A high-water mark moves once in a long while,
// and the far end of a buffer only for a mutant.
func (s *series) isHabitual() bool {
	const leastMoves, leastShare = 2, 8
	type occasion struct {
		reply  uint32
		before int32
	}
	at := s.at()
	for _, m := range s.movers() {
		sent, moved := map[occasion]int{}, map[occasion]int{}
		for _, n := range s.messages[m].nodes {
			o := occasion{s.nodes[n].reply, at[s.nodes[n].parent]}
			if sent[o]++; at[n] != o.before && at[n] != 0 {
				moved[o]++
			}
		}
		total := 0
		for o, count := range moved {
			if count*leastShare >= sent[o] {
				total += count
			}
		}
		if total >= leastMoves {
			return true
		}
	}
	return false
}

// isDeliberate reports whether one kind of request sets it often, though never with the same words.
func (s *series) isDeliberate() bool {
	const leastMoves = 8
	moves, total, most := map[string]int{}, 0, 0
	for _, m := range s.moves {
		if n := s.nodes[m.node]; m.to != 0 && n.whole {
			verb := s.messages[n.message].verb()
			moves[verb]++
			total, most = total+1, max(most, moves[verb])
		}
	}
	return most >= leastMoves && 10*most >= 9*total
}

// isShared reports whether several kinds of message write to it and none clears it, as with a scratch buffer.
func (s *series) isShared() bool {
	const anyone = 4
	writers, clearers := map[byte]bool{}, []byte{}
	for _, m := range s.moves {
		switch message := &s.messages[s.nodes[m.node].message]; {
		case !s.nodes[m.node].whole || message.isRare():
		case m.to == 0:
			clearers = append(clearers, message.stem())
		default:
			writers[message.stem()] = true
		}
	}
	// One that writes may write nothing.
	return len(writers) >= anyone || len(writers) > 1 && !slices.ContainsFunc(clearers, func(stem byte) bool { return !writers[stem] })
}

// isRestless reports whether many kinds of request set it, as they do a cache or a cursor.
func (s *series) isRestless() bool {
	const mostVerbs, leastMoves = 4, 2
	moves, verbs := map[string]int{}, 0
	for _, m := range s.moves {
		if n := s.nodes[m.node]; m.to != 0 && n.whole && !s.messages[n.message].isRare() {
			verb := s.messages[n.message].verb()
			if moves[verb]++; moves[verb] == leastMoves {
				verbs++
			}
		}
	}
	return verbs > mostVerbs
}

// isSelection reports whether one kind of request points it at several things, as its argument says.
func (s *series) isSelection() bool {
	verbs := map[string]bool{}
	for _, m := range s.moves {
		if message := &s.messages[s.nodes[m.node].message]; m.to != 0 && s.nodes[m.node].whole && !message.isRare() {
			verbs[message.verb()] = true
		}
	}
	return len(s.values) > 2 && s.values[0] == 0 && len(verbs) == 1 && s.settles()
}
