package driver

import (
	"fmt"
	"slices"

	"statewalk/schemas"
)

// Review finds out what is to blame, after mutants of a parent have gone another way in the loop than in their forks.
// sample has other mutants, taken at random. The parent gets a slower reset, and the result is true, if executions left
// something behind in the loop, or if the parent or most of the sample differ too. Otherwise it was those mutants alone.
// If the user has chosen the reset, it only warns.
func (l *Loop) Review(parent schemas.Input, reset schemas.Reset, forks []*Result, sample []schemas.Input) (slower bool, err error) {
	s := l.server
	told := s.options.Reset != "" && !s.options.calibrated
	if told && s.warned {
		return false, nil
	}
	way := s.ways[parent.Hash()]
	way.Reset = reset
	unclean, err := l.unclean(forks)
	switch {
	case err != nil:
	case unclean:
		way = Way{Reset: schemas.ResetFork, Reason: "an execution in place leaves something behind for the next"}
	case !way.sampled:
		way, err = l.sample(way, append([]schemas.Input{parent}, sample...))
	}
	if err != nil {
		return false, err
	}
	slower = way.Reset != reset
	switch {
	case !told:
		s.doubt(reset.Slower())
		s.learn(parent, way)
		return slower, nil
	case slower:
		s.warned = true
		s.Notify(fmt.Sprintf("warning: %s; keeping --reset %s as told, which may miss coverage", way.Reason, reset))
	default:
		s.ways[parent.Hash()] = way
	}
	return false, nil
}

// unclean reports whether a new loop agrees with one of the forks, which the last one did not.
func (l *Loop) unclean(forks []*Result) (bool, error) {
	l.server.looping = false
	for _, fork := range forks {
		result, err := l.RunOne(fork.Order.Input, fork.Order.Schedule)
		if err != nil {
			return false, err
		}
		if result != nil && result.Ended() && result.AgreesWith(fork) {
			difference, err := l.server.unlessRacy("replies", reference{first: fork})
			return difference != "", err
		}
	}
	return false, nil
}

// sample returns the fastest way, from the given one down, in which the first input and half of all go as in their forks.
func (l *Loop) sample(way Way, inputs []schemas.Input) (Way, error) {
	forks := make([]*Result, len(inputs))
	for i, input := range inputs {
		order := l.server.Order(input)
		order.Reset, order.Replies, order.Unzeroed = schemas.ResetFork, true, l.Unzeroed()
		var err error
		forks[i], err = l.server.Execute(order)
		if err != nil {
			return way, err
		}
	}
	for way.Reset.Loops() {
		differing, err := l.differing(forks)
		if err != nil || !slices.Contains(differing, forks[0]) && 2*len(differing) <= len(forks) {
			way.sampled = true
			return way, err
		}
		difference, err := l.server.unlessRacy("replies", reference{first: differing[0]})
		if err != nil || difference == "" {
			way.sampled = true
			return way, err
		}
		way = slowerThan(way.Reset, "replies or outcome")
		l.opening.Prefix = nil
	}
	return way, nil
}

// differing returns the forks whose inputs go another way in the loop.
func (l *Loop) differing(forks []*Result) (differing []*Result, err error) {
	for _, fork := range forks {
		result, err := l.RunOne(fork.Order.Input, fork.Order.Schedule)
		if err != nil {
			return nil, err
		}
		if result != nil && result.Ended() && !result.AgreesWith(fork) {
			differing = append(differing, fork)
		}
	}
	return differing, nil
}
