package driver

import (
	"cmp"
	"slices"

	"statewalk/schemas"
)

// A reference is two executions of an input under a reset that is trusted, which faster resets are compared with.
type reference struct {
	first, last *Result
	// inForks names what forks have done differently, if anything.
	inForks string
}

// answers runs an input for its replies.
func (s *Server) answers(input schemas.Input, reset schemas.Reset) (*Result, error) {
	order := s.Order(input)
	order.Reset, order.Replies = reset, true
	return s.Execute(order)
}

// compareForks returns a reference for each input. The cold runs come first and last,
// so that what changes with real time differs between them too, and is not held against the fork.
func (s *Server) compareForks(inputs ...schemas.Input) (all []reference, err error) {
	runs := make([][4]*Result, len(inputs))
	for pass, reset := range []schemas.Reset{schemas.ResetCold, schemas.ResetFork, schemas.ResetFork, schemas.ResetCold} {
		for i, input := range inputs {
			runs[i][pass], err = s.answers(input, reset)
			if err != nil {
				return nil, err
			}
		}
	}
	for _, r := range runs {
		ref := reference{first: r[0], last: r[3]}
		ref.inForks, err = s.unlessRacy(ref.forkDifference(r[1], r[2]), ref)
		if err != nil {
			return nil, err
		}
		all = append(all, ref)
	}
	return all, nil
}

// quickReference makes do with forks, unless those are in doubt. Even then it starts the server cold only once if they agree with that.
func (s *Server) quickReference(input schemas.Input) (ref reference, err error) {
	ref.first, err = s.answers(input, s.safeReset())
	if err != nil {
		return ref, err
	}
	ref.last, err = s.answers(input, schemas.ResetFork)
	if err != nil || ref.first.Order.Reset == schemas.ResetFork {
		return ref, err
	}
	if (reference{first: ref.first, last: ref.first}).forkDifference(ref.last, ref.last) == "" {
		return ref, nil
	}
	all, err := s.compareForks(input)
	if err != nil {
		return ref, err
	}
	return all[0], nil
}

// fastestWay returns the fastest reset in use under which an input goes as in its reference.
// unfinished says why no loop got to its end, which is no difference: such an input is forked.
func (s *Server) fastestWay(ref reference) (way Way, unfinished string, err error) {
	if ref.inForks != "" {
		return slowerThan(schemas.ResetFork, ref.inForks), "", nil
	}
	way.Reset = s.Reset()
	for way.Reset.Loops() && ref.first.Survived() {
		config := LoopConfig{Known: make([]byte, s.mapSize)}
		if way.Reset == schemas.ResetPrefix {
			config.Prefix = ref.first.Order.Input[:ref.first.Delivered/2]
		}
		difference, unfinished, err := s.NewLoop(config).compare(ref)
		if difference == "" || err != nil {
			return way, unfinished, err
		}
		way = slowerThan(way.Reset, difference)
	}
	return way, "", nil
}

// compare runs the input of a reference twice, so that whatever the first run leaves behind shows in the second.
func (l *Loop) compare(ref reference) (difference, unfinished string, err error) {
	if refusal, err := l.Begin(); refusal != "" || err != nil {
		return "", refusal, err
	}
	for range 2 {
		result, err := l.RunOne(ref.first.Order.Input, 0)
		if err != nil {
			return "", "", err
		}
		if result == nil || result.Abandoned() {
			return "", "the server " + cmp.Or(l.abandonedFor, "ends the loop"), nil
		}
		difference, err := l.server.unlessRacy(ref.loopDifference(result), ref)
		if difference != "" || err != nil {
			return difference, "", err
		}
	}
	return "", "", nil
}

// unlessRacy returns the difference, or "" if it is in the replies and those vary between
// the runs of the reference too. Where processes race, the first two can have agreed by chance.
func (s *Server) unlessRacy(difference string, ref reference) (string, error) {
	const runs = 8
	if difference != "replies" {
		return difference, nil
	}
	for range runs {
		if again, err := s.Execute(ref.first.Order); err != nil || !again.AnswersLike(ref.first) {
			return "", err
		}
	}
	return difference, nil
}

// forkDifference names what two forks do differently, or returns "". A copy that spoils the next one shows in the second only.
func (r reference) forkDifference(fork1, fork2 *Result) string {
	if r.first.AnswersLike(r.last) && (!r.first.AnswersLike(fork1) || !r.first.AnswersLike(fork2)) {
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
	return r.coverageDifference(onlyIn(r.first, r.last, fork1, fork2) + onlyIn(fork1, fork2, r.first, r.last))
}

// loopDifference is forkDifference for a loop that knew no edge, so that all of them are in News. Only
// additional edges count, since a loop does not see those of the prefix and of other processes.
func (r reference) loopDifference(result *LoopResult) string {
	if !result.Finished() {
		return "outcome"
	}
	if r.first.AnswersLike(r.last) && !result.AgreesWith(r.first) {
		return "replies"
	}
	expected := union(r.first, r.last)
	additional := slices.DeleteFunc(result.News, func(hit schemas.Hit) bool { return expected.HasEdge(hit.Edge()) })
	return r.coverageDifference(len(additional))
}

// coverageDifference tolerates a few edges, which threads and signals make differ by chance.
func (r reference) coverageDifference(edges int) string {
	const fewEdges, fewShare = 8, 0.02
	if edges > fewEdges && float64(edges) > fewShare*float64(len(r.first.Coverage)) {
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
