package main

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"

	"statewalk/bench/internal/rig"
)

// A moment is seconds after the start, or never, which is null in JSON.
type moment float64

// never is infinite, so that a median between a time and never is never.
var never = moment(math.Inf(1))

func (m moment) MarshalJSON() ([]byte, error) {
	if m == never {
		return []byte("null"), nil
	}
	return json.Marshal(float64(m))
}

func (m *moment) UnmarshalJSON(data []byte) error {
	*m = never
	return json.Unmarshal(data, (*float64)(m))
}

func geometricMean[T any](all []T, value func(T) float64) float64 {
	var logs float64
	for _, each := range all {
		logs += math.Log(value(each))
	}
	return math.Exp(logs / float64(len(all)))
}

// gainedInterval takes the runs of two arms on each subject. It draws them again with replacement, and returns
// the bounds of the middle 90% of the mean ratios that this gives.
func gainedInterval(pairs [][2][]result) [2]float64 {
	const draws = 2000
	random := rand.New(rand.NewPCG(1, 1))
	median := func(runs []result) float64 {
		return max(1, rig.SpreadOf(runs, func(result) float64 { return runs[random.IntN(len(runs))].gained() }).Median)
	}
	means := make([]float64, draws)
	for i := range means {
		means[i] = geometricMean(pairs, func(pair [2][]result) float64 { return median(pair[0]) / median(pair[1]) })
	}
	slices.Sort(means)
	return [2]float64{means[draws/20], means[draws-1-draws/20]}
}
