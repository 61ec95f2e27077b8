package campaign

import (
	"testing"

	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

func TestAResumedSessionGoesOnWithTheCurrentInferenceOrTakesAnUnusedID(t *testing.T) {
	type numbers struct{ Inference, Since, Follows schemas.InferenceID }
	learned := schemas.Settings{Method: schemas.MethodLearned}
	onCluster := schemas.Settings{Method: schemas.MethodLearned, Lease: DefaultLease}
	same, rebuilt := schemas.Campaign{Settings: learned}, schemas.Campaign{Settings: learned, Build: "other"}
	revision := &schemas.Calibration{Inference: 2, Revises: 1}
	void := &schemas.Calibration{Inference: 3, Revises: 2}
	lost := &schemas.SetAside{Position: 2, Of: schemas.KindStateAdded}
	for name, c := range map[string]struct {
		logged  []schemas.Event
		session schemas.Campaign
		want    numbers
	}{
		"unchanged":                {nil, same, numbers{1, 0, 0}},
		"revised":                  {[]schemas.Event{revision}, same, numbers{2, 1, 0}},
		"rebuilt":                  {[]schemas.Event{revision}, rebuilt, numbers{3, 0, 0}},
		"rebuilt, on a cluster":    {nil, schemas.Campaign{Settings: onCluster, Build: "other"}, numbers{3, 0, 1}},
		"another method":           {nil, schemas.Campaign{Settings: schemas.Settings{Method: schemas.MethodPaper}}, numbers{2, 0, 0}},
		"a void revision":          {[]schemas.Event{void}, same, numbers{1, 0, 0}},
		"a void revision, rebuilt": {[]schemas.Event{void}, rebuilt, numbers{4, 0, 1}},
		"a lost revision":          {[]schemas.Event{lost, void}, same, numbers{4, 0, 0}},
	} {
		var compacted fold.Compacted
		for i, event := range append([]schemas.Event{&schemas.Campaign{Inference: 1, Settings: learned}}, c.logged...) {
			compacted.Apply(schemas.Record{Position: schemas.Position(i + 1), Event: event})
		}
		earlier := readEarlierSessions(&compacted)
		why := earlier.chooseInference(&c.session, nil)
		if got := (numbers{c.session.Inference, c.session.Since, c.session.Follows}); got != c.want {
			t.Errorf("%s: got %+v (%s), want %+v", name, got, why, c.want)
		}
	}
}
