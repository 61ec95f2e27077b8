package learn

import "slices"

// guard lets a place count only while another is set, if it is dead at other times. That is so of a record's
// fields when it has gone back to a pool.
func (t *tree) guard(c *choice) {
	c.guards = map[*candidate]*candidate{}
	for _, place := range c.chosen {
		for _, guard := range c.chosen {
			if guard == place || c.guards[guard] != nil || !place.isDeadWithout(guard.series) {
				continue
			}
			c.guards[place] = guard
			if coarser := t.statesOf(c); t.unexplained(coarser) <= t.unexplained(c.partition) {
				c.partition = coarser
				break
			}
			delete(c.guards, place)
		}
	}
}

// isDeadWithout reports whether it lingers at several values while a flag is not set, without moving, and starts afresh whenever that is.
func (s *series) isDeadWithout(flag *series) bool {
	const enoughStarts = 3
	at, set := s.at(), flag.at()
	if len(flag.values) != 2 || slices.ContainsFunc(s.moves, func(m move) bool { return set[m.node] == 0 && set[s.nodes[m.node].parent] == 0 }) {
		return false
	}
	var fresh guess
	stale := 0
	for _, m := range flag.moves {
		if n := s.nodes[m.node]; m.from == 0 {
			if fresh.add(int64(n.message), int64(at[m.node])); at[n.parent] != 0 && at[n.parent] != at[m.node] {
				stale++
			}
		}
	}
	return stale >= enoughStarts && fresh.errors() == 0
}

func (t *tree) statesOf(c *choice) partition {
	states := t.noChoice().partition
	for _, place := range c.chosen {
		if guard := c.guards[place]; guard != nil {
			states = states.split(masked(place.at(), guard.at()))
		} else {
			states = states.split(place.at())
		}
	}
	return states
}

// masked has the first value wherever the guard has its own.
func masked(values, guard []int32) []int32 {
	values = slices.Clone(values)
	for i := range values {
		if guard[i] == 0 {
			values[i] = 0
		}
	}
	return values
}

// unexplained counts the replies that the state and the message do not give.
func (t *tree) unexplained(states partition) (errors int) {
	for _, r := range t.riddles(states) {
		errors += r.errors
	}
	return errors
}
