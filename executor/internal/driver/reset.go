package driver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"statewalk/internal/text"
	"statewalk/schemas"
)

// A Way is the reset for an input and its mutants.
type Way struct {
	Reset schemas.Reset
	// Reason says why it is no faster one, as a clause.
	Reason string
	// seed is the input's name, if it is an exception that calibration has found.
	seed string
	// sampled says that some of its mutants have been compared too.
	sampled bool
}

// Prefix returns the messages of a job that a loop sends only once.
func (w Way) Prefix(job *schemas.Job) schemas.Input {
	if w.Reset == schemas.ResetInPlace {
		return nil
	}
	return job.Parent[:job.Position]
}

// slowerThan returns the way for an input that differs under a reset.
func slowerThan(reset schemas.Reset, difference string) Way {
	server := map[schemas.Reset]string{
		schemas.ResetFork: "a forked server", schemas.ResetInPlace: "a server that is reset in place",
		schemas.ResetPrefix: "a server that is reset to a snapshot in mid-conversation",
	}[reset]
	return Way{Reset: reset.Slower(), Reason: server + " differs from a fresh one in its " + difference}
}

// Reset returns the fastest reset in use. An Order has the one for single executions, which is a fork at best.
func (s *Server) Reset() schemas.Reset {
	if s.reset == schemas.ResetFork {
		return cmp.Or(s.loopReset, s.reset)
	}
	return s.reset
}

// safeReset is the one for a single execution of an input of which nothing is known.
func (s *Server) safeReset() schemas.Reset {
	if s.slowest == schemas.ResetCold {
		return schemas.ResetCold
	}
	return s.reset
}

// singleReset is the one for a single execution of an input.
func (s *Server) singleReset(input schemas.Input) schemas.Reset {
	if safe := s.safeReset(); safe == s.reset {
		return safe
	}
	return cmp.Or(s.ways[input.Hash()].Reset, schemas.ResetCold).Single()
}

// WayFor returns the way for an input and its mutants. That costs nothing until some input has differed
// under the reset in use. From then on, each input is compared once, since it may have what that one had.
func (s *Server) WayFor(input schemas.Input) (Way, error) {
	if !s.Knows(input) {
		ref, err := s.quickReference(input)
		if err != nil {
			return Way{}, err
		}
		way, _, err := s.fastestWay(ref)
		if err != nil {
			return Way{}, err
		}
		s.learn(input, way)
	}
	if way := s.ways[input.Hash()]; way.Reset.SlowerThan(s.Reset()) {
		return Way{Reset: way.Reset, Reason: "with an input that they come from, " + way.Reason}, nil
	}
	return Way{Reset: s.Reset(), Reason: s.resetReason}, nil
}

// FitDonors returns the donors that need no slower way than the given one, and the slowest way that
// any of them needs. Once the deadline is over, it leaves out those that it would have to compare.
func (s *Server) FitDonors(donors []schemas.Input, way Way, deadline time.Time) (fit []schemas.Input, slowest Way, err error) {
	slowest = way
	for _, donor := range donors {
		if !s.Knows(donor) && time.Now().After(deadline) {
			continue
		}
		needed, err := s.WayFor(donor)
		if err != nil {
			return nil, way, err
		}
		if !needed.Reset.SlowerThan(way.Reset) {
			fit = append(fit, donor)
		}
		if needed.Reset.SlowerThan(slowest.Reset) {
			slowest = needed
		}
	}
	return fit, slowest, nil
}

// Knows reports whether WayFor can answer without running the input.
func (s *Server) Knows(input schemas.Input) bool {
	return !s.InDoubt() || s.ways[input.Hash()].Reset != ""
}

// InDoubt reports whether some input has differed under the reset in use.
func (s *Server) InDoubt() bool { return s.slowest.SlowerThan(s.Reset()) }

// note keeps the way for an input.
func (s *Server) note(hash schemas.InputHash, way Way) {
	s.ways[hash] = way
	s.doubt(way.Reset)
}

// doubt takes a reset that some input needs.
func (s *Server) doubt(needed schemas.Reset) {
	if needed.SlowerThan(s.slowest) {
		s.slowest = needed
	}
}

// learn is note in mid-campaign. A few exceptions say little, since the first inputs to be compared are the likeliest ones.
func (s *Server) learn(input schemas.Input, way Way) {
	const leastExceptions = 16
	s.note(input.Hash(), way)
	if way.Reset.SlowerThan(s.Reset()) && s.followMost(slices.Collect(maps.Values(s.ways)), leastExceptions) {
		s.Notify(fmt.Sprintf("going on with the slower reset %s: %s", s.Reset(), s.resetReason))
	}
}

// followMost gives up each reset that is too fast for most of the ways, and for least of them or more. It reports whether there was one.
func (s *Server) followMost(ways []Way, least int) (slower bool) {
	for total := len(ways); ; slower = true {
		ways = slices.DeleteFunc(ways, func(way Way) bool { return !way.Reset.SlowerThan(s.Reset()) })
		if len(ways) < least || 2*len(ways) <= total {
			return slower
		}
		if next := s.Reset().Slower(); next.Loops() {
			s.loopReset = next
		} else {
			s.reset, s.loopReset = next, ""
		}
		s.resetReason = "with most of the corpus, " + ways[0].Reason
		if ways[0].seed != "" {
			s.resetReason = fmt.Sprintf("with seed %s, %s", text.Escape([]byte(ways[0].seed)), ways[0].Reason)
		}
	}
}

// noteSeed keeps the way for a seed, unless a slower one is known, and returns the one that holds.
func (s *Server) noteSeed(seed schemas.Seed, way Way) Way {
	hash := seed.Input.Hash()
	if known := s.ways[hash]; known.Reset.SlowerThan(way.Reset) {
		return known
	}
	if way.Reason != "" {
		way.seed = cmp.Or(seed.Name, "without a name")
	}
	s.note(hash, way)
	return way
}

// exceptions lists the seeds that need a slower reset than the one in use.
func (s *Server) exceptions() (all []schemas.Exception) {
	for hash, way := range s.ways {
		if way.seed != "" && way.Reset.SlowerThan(s.Reset()) {
			all = append(all, schemas.Exception{Seed: way.seed, Hash: hash, Reset: way.Reset, Reason: way.Reason})
		}
	}
	slices.SortFunc(all, func(a, b schemas.Exception) int { return cmp.Compare(a.Seed, b.Seed) })
	return all
}

// chooseReset takes the fastest reset under which at least half of the seeds, each run twice, go as they do in two cold starts.
func (s *Server) chooseReset(seeds []schemas.Seed) error {
	refs, err := s.compareForks(inputsOf(seeds)...)
	if err != nil {
		return err
	}
	s.loopReset, s.resetReason = "", s.options.unloopable()
	if s.resetReason == "" {
		s.loopReset = schemas.ResetPrefix
	}
	var ways []Way
	var unfinished string
	finished := false
	for i, ref := range refs {
		way, why, err := s.fastestWay(ref)
		if err != nil {
			return err
		}
		unfinished = cmp.Or(unfinished, why)
		finished = finished || why == "" && way.Reset.Loops()
		ways = append(ways, s.noteSeed(seeds[i], way))
	}
	s.followMost(ways, 1)
	// One seed that finishes is enough: an input that is abandoned costs little, and is then forked.
	if s.Reset().Loops() && !finished {
		s.loopReset, s.resetReason = "", unfinished
	}
	return nil
}
