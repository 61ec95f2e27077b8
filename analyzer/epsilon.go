package analyzer

import (
	"slices"

	"statewalk/analyzer/internal/tlsh"
	"statewalk/schemas"
)

// The paper's rules for ε (section 3.2 and Algorithm 9).
const (
	minEpsilon = 5
	maxEpsilon = 100
	percentile = 90
	// ε rises by epsilonStep when rowToRaise mutated inputs in a row add states.
	epsilonStep = 10
	rowToRaise  = 5
)

// repeatDistances compares, message by message, each calibration run of an
// inference with the reference run of the same input.
func repeatDistances(id schemas.InferenceID, observations []*Observation) []int {
	runs := map[schemas.ExecutionID][]*tlsh.Digest{}
	for _, o := range observations {
		if o.run.Inference == id && o.run.Task == schemas.TaskCalibrate {
			runs[o.run.ID] = o.digests
		}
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
		return minEpsilon
	}
	slices.Sort(distances)
	rank := (len(distances)*percentile + 99) / 100
	return min(max(distances[rank-1], minEpsilon), maxEpsilon)
}
