package bug

import (
	"cmp"
	"time"

	"statewalk/schemas"
)

// A Bug is a finding with its revisions.
type Bug struct {
	// First is the finding as it was found, at that time. Best is of the latest recheck, and has the smallest input since.
	First, Best *schemas.Finding
	Found       time.Time
}

// Open reports whether the bug counts: no recheck has closed it, or it has come back since.
func (b *Bug) Open() bool { return !b.Best.Verdict.Closes() }

// A Set has each bug once. Its zero value is empty.
type Set struct {
	bugs               []*Bug
	bySignature, byKey map[string]*Bug
}

// All lists the bugs in order of discovery.
func (s *Set) All() []*Bug { return s.bugs }

// Get returns the bug whose first finding has the signature, or nil.
func (s *Set) Get(signature string) *Bug { return s.bySignature[signature] }

// Find returns the bug that has one of the keys, or nil.
func (s *Set) Find(keys ...string) *Bug {
	for _, key := range keys {
		for _, partner := range partners(key) {
			if b := s.byKey[partner]; b != nil {
				return b
			}
		}
	}
	return nil
}

// Add returns the bug that f is the first or the best finding of, or nil if it adds nothing.
func (s *Set) Add(f *schemas.Finding, at time.Time) *Bug {
	if known := cmp.Or(s.Get(f.Signature), s.Find(f.Signature), s.Find(f.Keys...)); known != nil {
		if f.Signature != known.First.Signature || !improves(f, known.Best) {
			return nil
		}
		known.Best = f
		s.index(known, f)
		return known
	}
	if s.byKey == nil {
		s.bySignature, s.byKey = map[string]*Bug{}, map[string]*Bug{}
	}
	b := &Bug{First: f, Best: f, Found: at}
	s.bugs = append(s.bugs, b)
	s.bySignature[f.Signature], s.byKey[f.Signature] = b, b
	s.index(b, f)
	return b
}

// index takes in the keys of every revision, since a rebuild gives a bug new ones.
// Its line may then be the one that another bug had, so the keys of a recheck win.
func (s *Set) index(b *Bug, f *schemas.Finding) {
	for _, key := range f.Keys {
		if s.byKey[key] == nil || f.Verdict == schemas.VerdictStillThere {
			s.byKey[key] = b
		}
	}
}

// improves decides among the revisions of executors that worked on one finding at the same time.
func improves(f, best *schemas.Finding) bool {
	if f.Rechecks != best.Rechecks {
		return f.Rechecks > best.Rechecks
	}
	order := cmp.Or(cmp.Compare(len(f.Input), len(best.Input)), cmp.Compare(f.Input.Size(), best.Input.Size()), cmp.Compare(best.Rounds, f.Rounds))
	return f.Rounds > 0 && order < 0
}
