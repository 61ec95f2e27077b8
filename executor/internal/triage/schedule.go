package triage

import (
	"time"

	"statewalk/internal/bug"
	"statewalk/schemas"
)

// A finding is minimised in rounds between jobs. Each round is published, and
// has twice the time of the one before: 2 s to 32 s.
const (
	firstRound = 2 * time.Second
	maxRounds  = 5
	// price is the seconds of fuzzing that pay for one of minimising, which so gets about
	// a fifth of the time at most. One bug can make many findings, and fuzzing must go on.
	price = 4
	// orphanAfter is how long a finding may go without a revision before its executor is taken for dead.
	orphanAfter = 3 * time.Minute
	// One job in adoptEvery looks for such findings, so that not all executors take up the same one.
	adoptEvery = 8
)

// Unfinished reports whether a finding is worth another round of minimising.
func Unfinished(f *schemas.Finding) bool {
	reproduces := f.Verdict == "" || f.Verdict == schemas.VerdictStillThere
	return reproduces && !f.Minimal && f.Rounds < maxRounds && (f.Rounds == 0 || f.Reproduced > 0)
}

// A Schedule says which finding an executor minimises next, and for how long.
type Schedule struct {
	known *bug.Set
	// mine has the signatures of the findings that this executor minimises.
	mine map[string]bool
	// revised has, by signature, when a finding was last published in this session.
	revised map[string]time.Time
	// credit is the time spent fuzzing, less the price of that spent minimising.
	credit time.Duration
}

// NewSchedule takes the set to choose from, which its owner keeps up to date.
func NewSchedule(known *bug.Set) *Schedule {
	return &Schedule{known: known, mine: map[string]bool{}, revised: map[string]time.Time{}}
}

// NewSession leaves the findings so far to whichever executor takes them up.
func (s *Schedule) NewSession() { clear(s.revised) }

// Revised notes that some executor published the finding at the given time.
func (s *Schedule) Revised(f *schemas.Finding, at time.Time) { s.revised[f.Signature] = at }

// Claim makes the finding one that this executor minimises.
func (s *Schedule) Claim(f *schemas.Finding) { s.mine[f.Signature] = true }

// Theirs reports whether the finding is left to another executor of this session.
func (s *Schedule) Theirs(f *schemas.Finding) bool {
	return !s.mine[f.Signature] && !s.revised[f.Signature].IsZero()
}

// Earn takes time that was spent fuzzing.
func (s *Schedule) Earn(elapsed time.Duration) { s.credit += elapsed }

// Pay takes time that was spent minimising.
func (s *Schedule) Pay(elapsed time.Duration) { s.credit -= price * elapsed }

// Next claims the finding that gets a round before the given job, and returns it with the round's time. It returns nil if none is due.
func (s *Schedule) Next(job schemas.JobID) (*schemas.Finding, time.Duration) {
	next, _ := s.fewestRounds(func(signature string) bool {
		return s.mine[signature] || job%adoptEvery == 0 && time.Since(s.revised[signature]) > orphanAfter
	})
	if next == nil {
		return nil, 0
	}
	budget := firstRound << max(next.Rounds, 0)
	// A round needs half of its price in advance. A crash is mostly done in a fraction of its first, which so needs nothing.
	deposit := price * budget / 2
	if next.Rounds == 0 && !bug.StoppedInLoop(next) {
		deposit = 0
	}
	if s.credit < deposit {
		return nil, 0
	}
	s.Claim(next)
	return next, budget
}

// Last is Next for the end of a session: it shares the time that is left among all unfinished findings, whoever found them.
func (s *Schedule) Last(left time.Duration) (*schemas.Finding, time.Duration) {
	next, waiting := s.fewestRounds(func(string) bool { return true })
	if next == nil || left <= 0 {
		return nil, 0
	}
	return next, max(left/time.Duration(waiting), min(firstRound, left))
}

// fewestRounds returns the unfinished, eligible finding that has had the fewest rounds, and how many it was chosen from.
func (s *Schedule) fewestRounds(eligible func(signature string) bool) (next *schemas.Finding, waiting int) {
	for _, each := range s.known.All() {
		if f := each.Best; Unfinished(f) && eligible(f.Signature) {
			waiting++
			if next == nil || f.Rounds < next.Rounds {
				next = f
			}
		}
	}
	return next, waiting
}
