package replay

import (
	"context"

	"statewalk/analyzer"
	"statewalk/archiver"
	"statewalk/schemas"
)

// Verify computes every state ID and every ε again, in the order that the
// campaign's analyzers settled on, and compares them with the log's.
func (s Source) Verify(ctx context.Context) (summary Summary, err error) {
	auditor := analyzer.NewAuditor()
	var live schemas.InferenceID
	var corpus machine
	summary.DamagedEvents, err = s.walk(ctx, func(it item) error {
		if it.observation != nil {
			auditor.Observe(it.observation)
			return nil
		}
		if session, ok := it.Event.(*schemas.Campaign); ok && session.Inference > live {
			live, corpus = session.Inference, machine{}
		}
		err := auditor.See(it.Event)
		if opening, ok := it.Event.(*schemas.Calibration); ok && opening.Inference >= auditor.Latest() {
			summary.Method = opening.Method
			if opening.Revises != 0 && opening.Inference == auditor.Latest() && opening.Inference > live {
				live, corpus = opening.Inference, machine{}
			}
		}
		return err
	}, func(t turn) error {
		states, agree := auditor.Check(t.live)
		if states == nil {
			return nil
		}
		summary.Executions++
		if !agree {
			summary.SequencesChanged++
		}
		// The Campaign event that opened a later inference may be damaged.
		live = max(live, t.live.Run.Inference)
		if t.live.Run.Inference == live {
			corpus.learn(t.entry, states)
		}
		return nil
	})
	figures := auditor.Figures(live)
	summary.Inference, summary.Epsilon, summary.StatesSeen = archiver.LiveInference, figures.Epsilon, figures.States
	summary.States, summary.Transitions = sizeOf(corpus.finish(summary.Method, nil))
	return summary, err
}
