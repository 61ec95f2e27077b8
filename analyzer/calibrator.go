package analyzer

import (
	"statewalk/analyzer/internal/learn"
	"statewalk/analyzer/internal/lens"
	"statewalk/schemas"
)

// repeatedSeeds is of how many the repeats are held, under MethodLearned.
const repeatedSeeds = 32

// A Calibrator finds the first ε of an inference, and what to hash. Its result
// depends on the log alone, so it does not matter which analyzer publishes it.
type Calibrator struct {
	id           schemas.InferenceID
	method       string
	adopted      *schemas.Adoption
	observations []*Observation
	sample       learn.Sample
	done         bool
}

// NewCalibrator returns one that has seen nothing.
func NewCalibrator(id schemas.InferenceID) *Calibrator {
	return &Calibrator{id: id, method: schemas.MethodPaper}
}

// CalibratorKinds lists the kinds of record that a Calibrator needs.
func CalibratorKinds() []schemas.Kind {
	return []schemas.Kind{schemas.KindCampaign, schemas.KindExecution, schemas.KindJobDone}
}

// See takes the events from the inference's first Campaign on, other than
// executions, and reports whether the calibration runs are over.
func (c *Calibrator) See(event schemas.Event) bool {
	switch e := event.(type) {
	case *schemas.Campaign:
		c.done = c.done || e.Inference > c.id
		if e.Inference != c.id {
			break
		}
		c.method = e.Settings.Method
		if e.Adopted != nil {
			c.adopted = e.Adopted
		}
	case *schemas.JobDone:
		c.done = c.done || e.Inference == c.id && e.Task == schemas.TaskCalibrate && e.Fate.Final()
	}
	return c.done
}

// Observe is See for an execution.
func (c *Calibrator) Observe(o *Observation) bool {
	switch {
	case c.done || o.run.Inference < c.id:
	case o.run.Inference == c.id && o.run.Task == schemas.TaskCalibrate:
		c.take(o)
	default:
		c.done = true
	}
	return c.done
}

func (c *Calibrator) take(o *Observation) {
	id, probe := o.run.ID, o.run.Reason == schemas.ReasonVariant
	c.method = o.method
	if o.story == nil || !probe && id.Step < repeatedSeeds {
		c.observations = append(c.observations, o)
	}
	if o.story != nil && (probe || id.Repeat == 0 || id.Repeat == 1 && id.Step < repeatedSeeds) {
		c.sample.Add(o.story, learn.Basic)
	}
}

// Result is ResultIn for a server without symbols.
func (c *Calibrator) Result() *schemas.Calibration { return c.ResultIn(NewNames(nil)) }

// ResultIn opens the inference, with the places named in the words of the server's source.
func (c *Calibrator) ResultIn(names *Names) *schemas.Calibration {
	var learned *schemas.Learned
	switch {
	case c.adopted != nil && c.adopted.Learned != nil:
		learned = c.adopted.Learned
	case c.method == schemas.MethodLearned:
		learned = names.learn(&c.sample).Learned
		names.Name(learned)
	}
	return c.resultWith(learned)
}

func (c *Calibrator) resultWith(learned *schemas.Learned) *schemas.Calibration {
	result := &schemas.Calibration{Inference: c.id, Order: 1, Method: c.method, Adopted: c.adopted, Learned: learned}
	if c.adopted != nil {
		result.Epsilon = c.adopted.Epsilon
		return result
	}
	l, _ := lens.New(learned) // The paper's method has none.
	distances := repeatDistances(c.observations, l)
	result.Epsilon, result.Samples = threshold(distances), len(distances)
	return result
}
