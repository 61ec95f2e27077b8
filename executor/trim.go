package executor

import (
	"slices"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

const (
	// maxTrims bounds the trials that one input gets.
	maxTrims = 48
	// A message is shortened only while it has more bytes than this, and by blocks of a quarter as many at least.
	longMessage = 96
)

// trim takes out of a lead what its new coverage, or else its new state, does not need: its tail, other messages, and blocks of long ones. It
// leaves the job's prefix, and one message after the last that is needed, which may be what makes use of it.
func (s *screening) trim(l *lead) (err error) {
	wanted, exact := l.trial.News, s.newEdges(l.trial.News) == 0
	if !exact {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(hit schemas.Hit) bool { return s.covered.HasEdge(hit.Edge()) })
	}
	budget := maxTrims
	first := l.trial
	s.loop.trials.Forget = &first
	adopt := func(input schemas.Input) bool {
		budget--
		if budget < 0 || err != nil {
			return false
		}
		trial, failure := s.loop.tryOne(input)
		err = failure
		if trial == nil || trial.Verdict != contract.VerdictFinished {
			if trial != nil && trial.Verdict != contract.VerdictAbandoned && trial.Hang == 0 && !s.stacks[trial.Digest] {
				// It needs a step of its own, beyond the job's.
				run := l.run
				run.Input, run.ID.Step, s.stacks[trial.Digest] = input, s.job.Start+s.job.Count+len(s.mishaps), true
				s.mishaps = append(s.mishaps, lead{run: run, trial: *trial, position: s.loop.position, unzeroed: l.unzeroed})
			}
			return false
		}
		s.countRuns(1, trial.Delivered)
		if !includes(trial.News, wanted, exact) || len(wanted) == 0 && trial.State != first.State {
			return false
		}
		if len(wanted) == 0 {
			trial.News = nil
		}
		l.run.Input, l.trial, l.position = input, *trial, s.loop.position
		return true
	}
	trimInput(l.run.Input[:min(len(l.run.Input), l.position+l.trial.Delivered+1)], s.job.Position, adopt)
	return err
}

// includes takes two lists in order of edge.
func includes(hits, wanted schemas.Coverage, exact bool) bool {
	for _, want := range wanted {
		for len(hits) > 0 && hits[0].Edge() < want.Edge() {
			hits = hits[1:]
		}
		if len(hits) == 0 || hits[0].Edge() != want.Edge() || exact && hits[0] != want {
			return false
		}
	}
	return true
}

// trimInput offers adopt ever smaller inputs. The last that it accepts is the result.
func trimInput(input schemas.Input, kept int, adopt func(schemas.Input) bool) {
	whole, needed := input, len(input)
	for low := kept + 1; low < needed; {
		if middle := (low + needed) / 2; adopt(input[:middle]) {
			needed = middle
		} else {
			low = middle + 1
		}
	}
	input = input[:needed]
	for i := needed - 2; i >= kept; i-- {
		if smaller := slices.Delete(slices.Clone(input), i, i+1); adopt(smaller) {
			input = smaller
		}
	}
	for i := kept; i < len(input); i++ {
		for size := len(input[i]) / 2; size >= longMessage/4 && len(input[i]) > longMessage; size /= 2 {
			// The first and the last bytes are the likeliest to matter.
			for at := longMessage / 8; at+size < len(input[i])-longMessage/16; {
				smaller := slices.Clone(input)
				smaller[i] = slices.Concat(input[i][:at], input[i][at+size:])
				if adopt(smaller) {
					input = smaller
				} else {
					at += size
				}
			}
		}
	}
	if needed < len(whole) {
		adopt(append(slices.Clip(input), whole[needed]))
	}
}
