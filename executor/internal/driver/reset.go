package driver

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"statewalk/internal/text"
	"statewalk/schemas"
)

// Reset returns the fastest reset in use. An Order has the one for single executions, which is a fork at best.
func (s *Server) Reset() schemas.Reset {
	if s.reset == schemas.ResetFork {
		return cmp.Or(s.loopReset, s.reset)
	}
	return s.reset
}

// loopedServer names, for a message, a server that has the present in-place reset.
func (s *Server) loopedServer() string {
	if s.loopReset == schemas.ResetPrefix {
		return "a server that is reset to a snapshot in mid-conversation"
	}
	return "a server that is reset in place"
}

// coldRuns are a seed's two executions from a cold start, which every faster reset is compared with.
type coldRuns struct {
	seed        schemas.Seed
	first, last *Result
}

// chooseReset takes the fastest reset under which each seed, run twice, goes as it does in two cold starts.
func (s *Server) chooseReset(seeds []schemas.Seed) error {
	cold, err := s.compareForks(seeds)
	if err != nil || s.reset != schemas.ResetFork {
		return err
	}
	s.loopReset, s.resetReason = "", s.options.unloopable()
	if s.resetReason != "" {
		return nil
	}
	for _, reset := range []schemas.Reset{schemas.ResetPrefix, schemas.ResetInPlace} {
		s.loopReset = reset
		why, err := s.compareLoops(cold)
		if why == "" && err == nil {
			return nil
		}
		s.loopReset, s.resetReason = "", why
		if err != nil {
			return err
		}
	}
	return nil
}

// compareForks falls back on cold starts if a fork behaves differently. The cold runs come first and
// last, so that what changes with real time differs between them too, and is not held against the fork.
func (s *Server) compareForks(seeds []schemas.Seed) (all []coldRuns, err error) {
	runs := make([][4]*Result, len(seeds))
	for pass, reset := range []schemas.Reset{schemas.ResetCold, schemas.ResetFork, schemas.ResetFork, schemas.ResetCold} {
		for i, seed := range seeds {
			order := s.Order(seed.Input)
			order.Reset, order.Replies = reset, true
			runs[i][pass], err = s.Execute(order)
			if err != nil {
				return nil, err
			}
		}
	}
	for i, r := range runs {
		cold := coldRuns{seeds[i], r[0], r[3]}
		difference, err := s.unlessRacy(cold.forkDifference(r[1], r[2]), cold)
		if err != nil {
			return nil, err
		}
		if difference != "" {
			s.fallBack(cold.seed, difference)
			break
		}
		all = append(all, cold)
	}
	return all, nil
}

func (s *Server) fallBack(seed schemas.Seed, difference string) {
	s.reset, s.resetReason = schemas.ResetCold, differs(seed, "a forked server", difference)
}

func differs(seed schemas.Seed, server, difference string) string {
	return fmt.Sprintf("with seed %s, %s differs from a fresh one in its %s", text.Escape([]byte(seed.Name)), server, difference)
}

// compareLoops returns why the present in-place reset is of no use, if so. It runs each seed
// twice in one loop, so that whatever the first run leaves behind shows in the second.
func (s *Server) compareLoops(all []coldRuns) (why string, err error) {
	finished := 0
	for _, cold := range all {
		loop := s.NewLoop(LoopConfig{Prefix: cold.seed.Input[:cold.first.Delivered/2], Known: make([]byte, s.mapSize)})
		if refusal, err := loop.Begin(); refusal != "" || err != nil {
			return refusal, err
		}
		for range 2 {
			result, err := loop.RunOne(cold.seed.Input)
			if err != nil {
				return "", err
			}
			if result == nil || result.Abandoned() {
				why = "the server " + loop.abandonedFor
				break
			}
			difference, err := s.unlessRacy(cold.loopDifference(result), cold)
			if err != nil {
				return "", err
			}
			if difference != "" {
				return differs(cold.seed, s.loopedServer(), difference), nil
			}
			finished++
		}
	}
	// One seed that finishes is enough: an input that is abandoned costs little, and is then forked.
	if finished > 0 {
		return "", nil
	}
	return why, nil
}

// unlessRacy returns the difference, or "" if it is in the replies and those vary between
// cold starts too. Where processes race, the first two can have agreed by chance.
func (s *Server) unlessRacy(difference string, cold coldRuns) (string, error) {
	const runs = 8
	if difference != "replies" {
		return difference, nil
	}
	for range runs {
		if again, err := s.Execute(cold.first.Order); err != nil || !again.AnswersLike(cold.first) {
			return "", err
		}
	}
	return difference, nil
}

// forkDifference names what two forks do differently, or returns "". A copy that spoils the next one shows in the second only.
func (c coldRuns) forkDifference(fork1, fork2 *Result) string {
	if c.first.AnswersLike(c.last) && (!c.first.AnswersLike(fork1) || !c.first.AnswersLike(fork2)) {
		return "replies"
	}
	// onlyIn counts the edges that both of the first two executions ran, and neither of the others.
	onlyIn := func(both1, both2, other1, other2 *Result) (n int) {
		second, others := union(both2), union(other1, other2)
		for _, hit := range both1.Coverage {
			if second.HasEdge(hit.Edge()) && !others.HasEdge(hit.Edge()) {
				n++
			}
		}
		return n
	}
	return c.coverageDifference(onlyIn(c.first, c.last, fork1, fork2) + onlyIn(fork1, fork2, c.first, c.last))
}

// loopDifference is forkDifference for a loop that knew no edge, so that all of them are in News. Only
// additional edges count, since a loop does not see those of the prefix and of other processes.
func (c coldRuns) loopDifference(result *LoopResult) string {
	if !result.Finished() {
		return "outcome"
	}
	if c.first.AnswersLike(c.last) && !result.AgreesWith(c.first) {
		return "replies"
	}
	expected := union(c.first, c.last)
	additional := slices.DeleteFunc(result.News, func(hit schemas.Hit) bool { return expected.HasEdge(hit.Edge()) })
	return c.coverageDifference(len(additional))
}

// coverageDifference tolerates a few edges, which threads and signals make differ by chance.
func (c coldRuns) coverageDifference(edges int) string {
	const fewEdges, fewShare = 8, 0.02
	if edges > fewEdges && float64(edges) > fewShare*float64(len(c.first.Coverage)) {
		return "coverage"
	}
	return ""
}

func union(results ...*Result) (set schemas.CoverageSet) {
	for _, result := range results {
		set.Add(result.Coverage)
	}
	return set
}

// A failureWindow has a bit for each of the last 32 attempts at something, which is set if it failed.
type failureWindow uint32

// note reports whether a quarter of them have failed. Fewer are put down to races, which a fork has and a loop has not.
func (w *failureWindow) note(failed bool) (tooMany bool) {
	const quarter = 8
	*w <<= 1
	if failed {
		*w |= 1
	}
	return bits.OnesCount32(uint32(*w)) >= quarter
}

// NoteAgreement takes whether an input went the same way in place as in a fork. If too many have not,
// the server goes on with a slower reset, and the result is true.
func (s *Server) NoteAgreement(agreed bool) (slower bool) {
	return s.disagreements.note(!agreed) && s.slowDown("in mid-campaign, "+s.loopedServer()+" has come to differ from a forked one")
}

// NoteRefusal is NoteAgreement for the result of Loop.Begin.
func (s *Server) NoteRefusal(refusal string) (slower bool) {
	return s.refusals.note(refusal != "") && s.slowDown(refusal)
}

// slowDown takes the next slower reset for good, and reports whether it did. If the user has chosen the reset, it only warns.
func (s *Server) slowDown(why string) bool {
	s.disagreements, s.refusals = 0, 0
	switch {
	case s.loopReset == "":
		return false
	case s.options.Reset != "" && !s.options.calibrated:
		if !s.warned {
			s.Notify(fmt.Sprintf("warning: %s; keeping --reset %s as told, which may miss coverage", why, s.loopReset))
		}
		s.warned = true
		return false
	case s.loopReset == schemas.ResetPrefix:
		s.loopReset = schemas.ResetInPlace
	default:
		s.loopReset = ""
	}
	s.resetReason = why
	s.Notify(fmt.Sprintf("going on with the slower reset %s: %s", s.Reset(), why))
	return true
}
