package executor

import (
	"cmp"
	"slices"
	"time"

	"statewalk/executor/internal/driver"
	"statewalk/mutator"
	"statewalk/schemas"
)

// A Trial tries the reset on mutants of the seeds, outside a campaign.
type Trial struct {
	Seeds      []schemas.Seed
	Dictionary [][]byte
	// Inputs is how many to try. No more are begun after Limit, unless that is 0.
	Inputs int
	Limit  time.Duration
	// Compare runs each input that ended in place from a cold start too.
	Compare  bool
	Progress func(done, total int)
}

// A TrialResult is what came of a Trial.
type TrialResult struct {
	// Mutants counts the inputs that were tried, and Losses those that could not be run in place. They have no times.
	Mutants int
	Losses  schemas.Losses
	// Of those that were compared, Agreed had the replies and outcome of a cold start, and for Unsteady cold starts differ too.
	Agreed, Unsteady int
	Differed         []schemas.Input
}

// Try carries out a trial. It takes the seeds in turn, each from another position every time.
func (s *Server) Try(t Trial) (*TrialResult, error) {
	const perLoop = 25
	result, start := new(TrialResult), time.Now()
	var donors []schemas.Input
	for _, seed := range t.Seeds {
		donors = append(donors, seed.Input)
	}
	for turn := 0; result.Mutants < t.Inputs && turn < t.Inputs && (t.Limit == 0 || time.Since(start) < t.Limit); turn++ {
		parent := donors[turn%len(donors)]
		way, err := s.WayFor(parent)
		if err != nil {
			return nil, err
		}
		fit, _, err := s.FitDonors(donors, way, time.Now().Add(time.Hour))
		if err != nil {
			return nil, err
		}
		job := &schemas.Job{
			Task: schemas.TaskStacked, Parent: parent, Position: (turn/len(donors) + turn%len(donors)) % max(len(parent), 1),
			Donors: fit, Framed: true, RandomSeed: uint64(turn),
		}
		var inputs []schemas.Input
		mutants := mutator.New(job, t.Dictionary)
		for step := range min(perLoop, t.Inputs-result.Mutants) {
			if input, _, ok := mutants.Input(step); ok {
				inputs = append(inputs, input)
			}
		}
		ended, err := s.tryLoop(job, way, inputs, result)
		if err != nil {
			return nil, err
		}
		if !t.Compare {
			continue
		}
		for _, each := range ended {
			if err := s.compareCold(inputs[each.Index], each, result); err != nil {
				return nil, err
			}
		}
		t.Progress(result.Mutants, t.Inputs)
	}
	slices.SortStableFunc(result.Losses, func(a, b schemas.Loss) int { return cmp.Compare(b.Inputs, a.Inputs) })
	return result, nil
}

// tryLoop runs the inputs in one loop, and returns the results of those that ended there.
func (s *Server) tryLoop(job *schemas.Job, way driver.Way, inputs []schemas.Input, trial *TrialResult) (ended []driver.LoopResult, err error) {
	trial.Mutants += len(inputs)
	if !way.Reset.Loops() {
		trial.Losses.Add(schemas.Loss{Reason: cmp.Or(way.Reason, onlyForked), Inputs: int64(len(inputs))})
		return nil, nil
	}
	loop := s.NewLoop(driver.LoopConfig{Prefix: way.Prefix(job)})
	for i, input := range inputs {
		refusal, err := loop.Begin()
		if refusal != "" || err != nil {
			trial.Losses.Add(schemas.Loss{Reason: refusal, Inputs: int64(len(inputs) - i)})
			return ended, err
		}
		loop.Add(input, true, 0)
		ran, err := loop.Run(time.Hour)
		switch {
		case err != nil:
			return nil, err
		case len(ran.Notable) == 0 || ran.Notable[0].Abandoned():
			trial.Losses.Add(schemas.Loss{Reason: "the server " + ran.Why, Inputs: 1})
		case !ran.Notable[0].Ended():
			trial.Losses.Add(schemas.Loss{Reason: lateInPlace, Inputs: 1})
		default:
			ran.Notable[0].Index = i
			ended = append(ended, ran.Notable[0])
		}
	}
	return ended, nil
}

// compareCold starts the server cold until that goes as the loop did, or otherwise than the first time, or enough times.
func (s *Server) compareCold(input schemas.Input, inPlace driver.LoopResult, trial *TrialResult) error {
	const enough = 8
	order := s.Order(input).Patient()
	order.Reset, order.Replies = schemas.ResetCold, true
	first, err := s.Execute(order)
	if err != nil {
		return err
	}
	if inPlace.AgreesWith(first) {
		trial.Agreed++
		return nil
	}
	for range enough {
		again, err := s.Execute(order)
		if err != nil || !again.AnswersLike(first) {
			trial.Unsteady++
			return err
		}
	}
	trial.Differed = append(trial.Differed, input)
	return nil
}
