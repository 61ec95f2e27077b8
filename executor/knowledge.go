package executor

import (
	"sync"

	"statewalk/schemas"
)

// knowledge is what an Executor has learnt from the log, and so from other executors.
type knowledge struct {
	inference  schemas.InferenceID
	dictionary [][]byte
	traceAll   bool
	// sparing says that sampling is stopped, which overrules traceAll.
	sparing bool
	// covered is what has been published, and hung the marks of the hangs.
	covered, hung schemas.CoverageSet
	signatures    map[string]bool
	saved         map[schemas.Outcome]int

	// news waits for the end of the execution at hand.
	newsMu sync.Mutex
	news   []schemas.Event
}

// Kinds lists the kinds of event that Apply needs.
func Kinds() []schemas.Kind {
	return []schemas.Kind{schemas.KindCampaign, schemas.KindCovered, schemas.KindFinding, schemas.KindSampling}
}

// Apply takes in the settings, and what is known already and need not be
// published again. It may be called while a job is run.
func (k *knowledge) Apply(record schemas.Record) {
	k.newsMu.Lock()
	defer k.newsMu.Unlock()
	k.news = append(k.news, record.Event)
}

func (k *knowledge) absorb() {
	k.newsMu.Lock()
	defer k.newsMu.Unlock()
	for _, event := range k.news {
		switch event := event.(type) {
		case *schemas.Campaign:
			if event.Inference != k.inference {
				k.covered, k.hung = schemas.CoverageSet{}, schemas.CoverageSet{}
			}
			k.inference, k.dictionary, k.traceAll, k.sparing = event.Inference, event.Dictionary, event.Settings.TraceAll, false
		case *schemas.Sampling:
			k.sparing = event.Stopped
		case *schemas.Covered:
			if event.Inference == k.inference {
				k.covered.Add(event.Coverage)
			}
		case *schemas.Finding:
			k.noteFinding(event)
		}
	}
	k.news = nil
}

// noteCoverage returns what a published execution adds to the corpus's coverage.
func (k *knowledge) noteCoverage(run schemas.Run) schemas.Coverage {
	counts := run.Reason == schemas.ReasonCoverage || run.Task == schemas.TaskCalibrate || run.Task == schemas.TaskImport
	if !counts || run.Inference != k.inference || run.Outcome != schemas.OutcomeOK || run.ID.Repeat > 0 {
		return nil
	}
	fresh := k.covered.Lacks(run.Coverage)
	k.covered.Add(fresh)
	return fresh
}

func (k *knowledge) noteFinding(finding *schemas.Finding) {
	if finding.Inference == k.inference {
		k.hung.Add(finding.Marks)
	}
	if !k.signatures[finding.Signature] {
		k.signatures[finding.Signature] = true
		k.saved[finding.Outcome]++
	}
}
