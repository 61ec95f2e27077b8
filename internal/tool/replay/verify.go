package replay

import (
	"context"

	"statewalk/analyzer"
	"statewalk/archiver"
	"statewalk/schemas"
)

// Verify computes every state ID and every ε again, in the order that the
// campaign's analyzers settled on, and compares them with the log's. From the analyzers' events it takes only that order
// and what they learned. For a lost execution, the digests of the states that it added come from the log too.
func (s Source) Verify(ctx context.Context) (summary Summary, err error) {
	auditor := analyzer.NewAuditor()
	var live schemas.InferenceID
	var corpus machine
	summary.DamagedEvents, err = s.walk(ctx, func(it item) error {
		if it.observation != nil {
			auditor.Observe(it.observation)
			return nil
		}
		err := auditor.See(it.Event)
		if auditor.Latest() > live {
			live = auditor.Latest()
			corpus = machine{}
		}
		if opening, ok := it.Event.(*schemas.Calibration); ok && opening.Inference >= auditor.Latest() {
			summary.Method = opening.Method
		}
		return err
	}, func(a analysis) error {
		states, agree := auditor.Check(a.live)
		if states == nil {
			return nil
		}
		summary.Executions++
		if !agree {
			summary.SequencesChanged++
		}
		// The Campaign event that opened a later inference may be damaged.
		live = max(live, a.live.Run.Inference)
		if a.live.Run.Inference == live {
			corpus.learn(a.entry, states)
		}
		return nil
	})
	figures := auditor.Figures(live)
	summary.Inference, summary.Epsilon, summary.StatesSeen = archiver.LiveInference, figures.Epsilon, figures.States
	summary.States, summary.Transitions = sizeOf(corpus.finish(summary.Method, nil))
	return summary, err
}
