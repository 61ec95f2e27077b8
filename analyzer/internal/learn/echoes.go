package learn

import (
	"maps"
	"slices"
)

// forgets reports whether hardly any message leaves different values as they are, though enough have had the chance.
func (s *series) forgets() bool {
	at, keeping, judged := s.at(), 0, 0
	for _, m := range s.messages {
		var before, kept int32 = -1, -1
		varied, keepsVaried, moved := false, false, 0
		for _, n := range m.nodes {
			value := at[s.nodes[n].parent]
			varied, before = varied || before >= 0 && value != before, value
			if at[n] != value {
				moved++
			} else {
				keepsVaried, kept = keepsVaried || kept >= 0 && value != kept, value
			}
		}
		if !varied {
			continue
		}
		if judged++; keepsVaried && moved*20 <= len(m.nodes) {
			keeping++
		}
	}
	return judged >= 2 && keeping*10 < judged
}

// mirrorsReply reports whether the kind of reply gives its value, and it changes about as often.
func (s *series) mirrorsReply() bool {
	var g guess
	at := s.at()
	for i, n := range s.nodes {
		if n.whole {
			g.add(int64(n.reply), int64(at[i]))
		}
	}
	return len(s.moves)*5 >= g.cases && g.errors()*30 <= g.tested()
}

// movedByAnything reports whether messages of all kinds lead to a value, as junk does to the code of the last error.
func (s *series) movedByAnything() bool {
	const enoughMoves, leadingStems = 6, 3
	stems, total := map[int32]map[byte]int{}, 0
	for _, m := range s.moves {
		if n := s.nodes[m.node]; m.to != 0 && n.whole {
			if total++; stems[m.to] == nil {
				stems[m.to] = map[byte]int{}
			}
			stems[m.to][s.messages[n.message].stem()]++
		}
	}
	for _, byStem := range stems {
		moves, leading := 0, 0
		for i, count := range slices.Backward(slices.Sorted(maps.Values(byStem))) {
			if moves += count; i >= len(byStem)-leadingStems {
				leading += count
			}
		}
		if moves >= enoughMoves && moves*5 >= total && leading*10 < moves*7 {
			return true
		}
	}
	return false
}

// namesRequest reports whether several kinds of message each put a value of their own there, whatever was there before.
func (s *series) namesRequest() bool {
	const several = 3
	at, stems := s.at(), map[byte]bool{}
	var g guess
	for _, m := range s.movers() {
		for _, n := range s.messages[m].nodes {
			g.add(pair(m, int32(s.nodes[n].reply)), int64(at[n]))
			if len(s.messages[m].nodes) > 1 {
				stems[s.messages[m].stem()] = true
			}
		}
	}
	return len(s.values) > several && len(stems) >= several && g.tested() > 0 && g.errors()*30 <= g.tested()
}
