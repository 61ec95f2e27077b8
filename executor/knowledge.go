package executor

import (
	"maps"
	"slices"
	"sync"
	"time"

	"statewalk/internal/bug"
	"statewalk/schemas"
)

// knowledge is what an Executor has learnt from the log, and so from other executors.
type knowledge struct {
	// inference is the first of the server's build. Later ones differ only in their states.
	inference schemas.InferenceID
	settings  schemas.Settings
	// learned has the places of each inference since.
	learned    map[schemas.InferenceID]*schemas.Learned
	latest     schemas.InferenceID
	dictionary [][]byte
	// sparing says that sampling is stopped, which overrules TraceAll.
	sparing bool
	// covered is what has been published, and hung the marks of the hangs.
	covered, hung schemas.CoverageSet
	bugs          bug.Set
	saved         map[schemas.Outcome]int
	// revised has, by signature, when a finding was last published in this session.
	revised map[string]time.Time

	// news waits for the end of the execution at hand.
	newsMu sync.Mutex
	news   []schemas.Record
}

// Kinds lists the kinds of event that Apply needs.
func Kinds() []schemas.Kind {
	return []schemas.Kind{schemas.KindCampaign, schemas.KindCovered, schemas.KindFinding, schemas.KindSampling, schemas.KindCalibration}
}

// Apply takes in the settings, and what is known already and need not be
// published again. It may be called while a job is run.
func (k *knowledge) Apply(record schemas.Record) {
	k.newsMu.Lock()
	defer k.newsMu.Unlock()
	k.news = append(k.news, record)
}

func (k *knowledge) absorb() {
	k.newsMu.Lock()
	defer k.newsMu.Unlock()
	for _, record := range k.news {
		switch event := record.Event.(type) {
		case *schemas.Campaign:
			clear(k.revised)
			k.settings = event.Settings
			if event.Base() != k.inference {
				k.covered, k.hung = schemas.CoverageSet{}, schemas.CoverageSet{}
			}
			k.inference, k.dictionary, k.sparing = event.Base(), event.Dictionary, false
		case *schemas.Calibration:
			k.noteCalibration(event)
		case *schemas.Sampling:
			k.sparing = event.Stopped
		case *schemas.Covered:
			if event.Inference == k.inference {
				k.covered.Add(event.Coverage)
			}
		case *schemas.Finding:
			k.noteFinding(event, record.Time)
		}
	}
	k.news = nil
}

// noteCalibration keeps the places of the last few inferences, since jobs of an earlier one may still come.
func (k *knowledge) noteCalibration(event *schemas.Calibration) {
	k.latest = max(k.latest, event.Inference)
	if k.learned[event.Inference] == nil {
		k.learned[event.Inference] = event.Learned
	}
	maps.DeleteFunc(k.learned, func(id schemas.InferenceID, _ *schemas.Learned) bool { return id+2 < k.latest })
}

// noteCoverage returns what a published execution adds to the corpus's coverage.
func (k *knowledge) noteCoverage(run schemas.Run) schemas.Coverage {
	counts := run.Reason == schemas.ReasonCoverage || run.Task == schemas.TaskCalibrate || run.Task == schemas.TaskImport
	if !counts || run.Inference < k.inference || run.Outcome != schemas.OutcomeOK || run.ID.Repeat > 0 {
		return nil
	}
	fresh := k.covered.Lacks(run.Coverage)
	k.covered.Add(fresh)
	return fresh
}

func (k *knowledge) noteFinding(finding *schemas.Finding, at time.Time) {
	if finding.Inference >= k.inference {
		k.hung.Add(finding.Marks)
	}
	k.revised[finding.Signature] = at
	if added := k.bugs.Add(finding, at); added != nil && added.First == finding {
		k.saved[finding.Outcome]++
	}
}

// hangWith returns the first hang that has one of the marks, or nil.
func (k *knowledge) hangWith(marks schemas.Coverage) *schemas.Finding {
	for _, each := range k.bugs.All() {
		if each.First.Inference >= k.inference && overlap(each.First.Marks, marks) {
			return each.First
		}
	}
	return nil
}

func overlap(a, b schemas.Coverage) bool {
	return slices.ContainsFunc(a, func(hit schemas.Hit) bool {
		_, found := slices.BinarySearch(b, hit)
		return found
	})
}
