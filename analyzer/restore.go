package analyzer

import (
	"fmt"

	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// Kinds lists the kinds of record that Restore needs.
func Kinds() []schemas.Kind {
	return []schemas.Kind{
		schemas.KindCampaign, schemas.KindCalibration, schemas.KindStateAdded, schemas.KindEpsilonChanged,
		schemas.KindStateSequence, schemas.KindJobDone,
	}
}

// Restore folds in one record of an existing log. It takes all records of Kinds
// in log order, before the first call to Analyze, and ignores others and repeats.
// After an error the Analyzer must not be used.
func (a *Analyzer) Restore(record schemas.Record) error {
	var err error
	switch e := record.Event.(type) {
	case *schemas.Campaign:
		if a.latest = e.Inference; e.Adopted != nil {
			a.adopted[e.Inference] = e.Adopted
		}
	case *schemas.SetAside:
		if e.Of == "" || e.Of.Ordered() {
			a.abandoned = a.latest
		}
	case *schemas.Calibration:
		if e.Method != Method {
			err = fmt.Errorf("it uses the unknown method %q", e.Method)
		} else if a.inferences[e.Inference] == nil {
			a.inferences[e.Inference], err = newInference(e)
		}
	case *schemas.StateAdded:
		c := change{added: e}
		if c.digest, err = tlsh.Parse(e.Digest); err == nil {
			err = a.restoreChange(e.Inference, e.Order, c)
		}
	case *schemas.EpsilonChanged:
		err = a.restoreChange(e.Inference, e.Order, change{epsilon: e.Epsilon})
	case *schemas.StateSequence:
		err = a.restoreSequence(e)
	case *schemas.JobDone:
		a.ahead = append(a.ahead, record)
	}
	if err != nil {
		return fmt.Errorf("restore states from the %s event at log position %d: %w; the log is damaged or from a newer statewalk",
			record.Event.Kind(), record.Position, err)
	}
	return nil
}

// Resume is the position from which Analyze needs records, once the log is restored.
func (a *Analyzer) Resume() schemas.Position { return a.lastSource + 1 }

func (a *Analyzer) calibrated(id schemas.InferenceID) (*inference, error) {
	if in := a.inferences[id]; in != nil {
		return in, nil
	}
	return nil, fmt.Errorf("inference %d has no calibration", id)
}

func (a *Analyzer) restoreChange(id schemas.InferenceID, order uint64, c change) error {
	if a.isAbandoned(id) {
		return nil
	}
	in, err := a.calibrated(id)
	if err != nil {
		return err
	}
	switch next := in.order + uint64(len(in.published)) + 1; {
	case order > next:
		return fmt.Errorf("it is number %d of inference %d, and number %d is missing", order, id, next)
	case order == next:
		in.published = append(in.published, c)
	}
	return nil
}

func (a *Analyzer) restoreSequence(s *schemas.StateSequence) error {
	if a.isAbandoned(s.Run.Inference) {
		a.lastSource = max(a.lastSource, s.Source)
		return nil
	}
	in, err := a.calibrated(s.Run.Inference)
	if err != nil || s.Source <= a.lastSource {
		return err
	}
	in.catchUp()
	in.finish(s.Run.Task)
	a.jobs.admit(s.Run.ID)
	a.lastSource = s.Source
	// A JobDone further on must not turn the executions before it into duplicates.
	for len(a.ahead) > 0 && a.ahead[0].Position < s.Source {
		a.jobs.finish(a.ahead[0].Event.(*schemas.JobDone).Job)
		a.ahead = a.ahead[1:]
	}
	return nil
}
