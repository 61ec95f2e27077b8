package schemas

import "testing"

func TestTheCurrentInference(t *testing.T) {
	for name, c := range map[string]struct {
		before InferenceID
		event  Event
		want   InferenceID
	}{
		"the first session":                 {0, &Campaign{Inference: 1}, 1},
		"a session that resumes":            {3, &Campaign{Inference: 3}, 3},
		"a session that leaves one out":     {3, &Campaign{Inference: 5, Follows: 3}, 5},
		"a session that missed a revision":  {3, &Campaign{Inference: 2}, 3},
		"a revision":                        {3, &Calibration{Inference: 4, Revises: 3}, 4},
		"a revision that came second":       {4, &Calibration{Inference: 4, Revises: 3}, 4},
		"a revision that lost to a session": {5, &Calibration{Inference: 4, Revises: 3}, 5},
		"a revision of one that is unknown": {2, &Calibration{Inference: 4, Revises: 3}, 2},
		"a revision that goes back":         {3, &Calibration{Inference: 2, Revises: 3}, 3},
		"a calibration that revises none":   {0, &Calibration{Inference: 1}, 0},
		"another kind of event":             {3, &Job{Inference: 4}, 3},
	} {
		if got := c.before.After(c.event); got != c.want {
			t.Errorf("%s takes inference %d to %d, want %d", name, c.before, got, c.want)
		}
	}
}
