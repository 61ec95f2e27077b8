package analyzer

import (
	"slices"

	"statewalk/analyzer/internal/places"
	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// The paper's rules for ε (section 3.2 and Algorithm 9).
const (
	// LeastEpsilon is the radius of a server whose runs repeat.
	LeastEpsilon = 5
	maxEpsilon   = 100
	// The first ε is this percentile of the distances between each seed's reference run and its repeats.
	percentile = 90
	// ε rises by epsilonStep when rowToRaise mutated inputs in a row add states.
	epsilonStep = 10
	rowToRaise  = 5
)

func raised(epsilon int) int { return min(epsilon+epsilonStep, maxEpsilon) }

// A Raise is a change of ε that is due if enough of the executions that have added states are neighbours in the log.
type Raise struct {
	// around has the positions of those executions, near the one that was just assigned.
	around []schemas.Position
	change schemas.EpsilonChanged
}

// Decide returns the proposal if it is due. next gives the position of the first
// execution of a mutated input after another position. A nil Raise is never due.
func (r *Raise) Decide(next func(after schemas.Position) (schemas.Position, error)) (*schemas.EpsilonChanged, error) {
	if r == nil {
		return nil, nil
	}
	for i, row := 1, 1; i < len(r.around); i++ {
		neighbour, err := next(r.around[i-1])
		if err != nil {
			return nil, err
		}
		row++
		if neighbour != r.around[i] {
			row = 1
		}
		if row == rowToRaise {
			return &r.change, nil
		}
	}
	return nil, nil
}

// repeatDistances compares, message by message, each calibration run with the reference run of the same input.
func repeatDistances(observations []*Observation, reader *places.Reader) []int {
	runs := map[schemas.ExecutionID][]*tlsh.Digest{}
	for _, o := range observations {
		runs[o.run.ID] = o.digestsBy(reader)
	}
	var distances []int
	for run, digests := range runs {
		if run.Repeat == 0 {
			continue
		}
		reference := runs[schemas.ExecutionID{Job: run.Job, Step: run.Step}]
		for i := range min(len(reference), len(digests)) {
			if reference[i] != nil && digests[i] != nil {
				distances = append(distances, tlsh.Distance(reference[i], digests[i]))
			}
		}
	}
	return distances
}

// threshold takes the percentile by nearest rank. It sorts distances.
func threshold(distances []int) int {
	if len(distances) == 0 {
		return LeastEpsilon
	}
	slices.Sort(distances)
	rank := (len(distances)*percentile + 99) / 100
	return min(max(distances[rank-1], LeastEpsilon), maxEpsilon)
}
