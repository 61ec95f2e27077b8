package analyzer

import "statewalk/schemas"

// A Calibrator finds the first ε of an inference. Its result depends on the log
// alone, so it does not matter which analyzer publishes it.
type Calibrator struct {
	id           schemas.InferenceID
	adopted      *schemas.Adoption
	observations []*Observation
	done         bool
}

// NewCalibrator returns one that has seen nothing.
func NewCalibrator(id schemas.InferenceID) *Calibrator { return &Calibrator{id: id} }

// CalibratorKinds lists the kinds of record that a Calibrator needs.
func CalibratorKinds() []schemas.Kind {
	return []schemas.Kind{schemas.KindCampaign, schemas.KindExecution, schemas.KindJobDone}
}

// See takes the events from the inference's first Campaign on, other than
// executions, and reports whether the calibration runs are over.
func (c *Calibrator) See(event schemas.Event) bool {
	switch e := event.(type) {
	case *schemas.Campaign:
		if c.done = c.done || e.Inference > c.id; e.Inference == c.id && e.Adopted != nil {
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
		c.observations = append(c.observations, o)
	default:
		c.done = true
	}
	return c.done
}

// Result opens the inference.
func (c *Calibrator) Result() *schemas.Calibration {
	result := &schemas.Calibration{Inference: c.id, Order: 1, Method: Method, Adopted: c.adopted}
	if c.adopted != nil {
		result.Epsilon = c.adopted.Epsilon
		return result
	}
	distances := repeatDistances(c.observations)
	result.Epsilon, result.Samples = threshold(distances), len(distances)
	return result
}
