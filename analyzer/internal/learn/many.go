package learn

import (
	"cmp"
	"math/bits"
	"slices"

	"statewalk/analyzer/internal/naming"
	"statewalk/schemas"
)

// crowd is how many places change together when a session takes a step, and not merely a file is opened.
const crowd = 32

// chooseAmongMany asks more of each candidate, since among many some will explain anything.
func (t *tree) chooseAmongMany(candidates []*candidate) choice {
	plausible := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool {
		// A small server may spell out its state, in a few words. In a large one, some string or other goes with every reply.
		const fewWords = 8
		spelled := c.place.View == schemas.ViewText && len(c.values) <= fewWords && len(candidates) <= mostJudged
		return !c.isPhase() && (c.grade >= incidental || c.isOpaque() && !spelled || c.isRestless())
	})
	if len(plausible) == 0 {
		plausible = slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.grade > candidates[0].grade })
	}
	const mostNamed, fewStates = 2, 6
	some := t.noChoice()
	for _, c := range plausible {
		if c.hint >= naming.Apt && some.fields() < mostNamed {
			some.take(c)
		}
	}
	rest := t.explain(&some, plausible, false)
	if len(some.chosen) > 0 {
		some.takeSteps(some.chosen[0], rest)
	}
	for _, c := range rest {
		if c.isPhase() {
			some.take(c)
		}
	}
	// Where the replies say little, a step shows in how many places change with it.
	slices.SortStableFunc(rest, func(a, b *candidate) int { return cmp.Compare(b.company, a.company) })
	for _, c := range rest {
		if some.classes < fewStates && some.fields() < fewFields && (c.company >= crowd || some.classes < 2) {
			some.take(c)
		}
	}
	return some
}

// takeSteps takes the places that are set on every way to a goal, as a user's name is before the login.
// Few replies may depend on them, but each adds just a state or two.
func (c *choice) takeSteps(goal *candidate, candidates []*candidate) {
	for _, step := range candidates {
		if step.precedes(goal.series) && !c.decides(step.at()) && c.split(step.at()).classes <= c.classes+1+c.classes/4 && c.take(step) {
			c.takeSteps(step, candidates)
			return
		}
	}
}

// precedes reports whether it has always left its first value by the time that another does.
func (s *series) precedes(other *series) bool {
	const enoughMoves, tolerated = 4, 10
	at, moves, unprepared := s.at(), 0, 0
	for _, m := range other.moves {
		// A rare message may hold both requests.
		if n := s.nodes[m.node]; m.from == 0 && n.whole && !s.messages[n.message].isRare() {
			if moves++; at[n.parent] == 0 {
				unprepared++
			}
		}
	}
	return moves >= enoughMoves && unprepared*tolerated < moves
}

// isOpaque is true of text, of a growing number of blocks, and of a byte that is neither a small number nor made of flags.
func (c *candidate) isOpaque() bool {
	const smallNumber, mostFlags = 32, 2
	return c.place.View == schemas.ViewText || c.place.View == schemas.ViewCount && len(c.values) > 2 || c.place.View == schemas.ViewByte && slices.ContainsFunc(c.moves, func(m move) bool {
		from, to := byte(c.values[m.from]), byte(c.values[m.to])
		return max(from+1, to+1) > smallNumber && bits.OnesCount8(from^to) > mostFlags
	})
}

// isPhase is true of a machine whose values are those of an enum, or handlers.
func (c *candidate) isPhase() bool {
	const movesPerValue = 3
	proven := len(c.moves) >= movesPerValue*len(c.values) && (c.place.View == schemas.ViewPointer || c.place.View == schemas.ViewByte && !c.isScattered())
	return c.grade == machine && (proven || c.hint >= naming.Apt)
}
