package scheduler

import "math/rand/v2"

// sampleSize is how many items compete in a draw, so that choosing costs the same in a corpus of any size.
const sampleSize = 32

func sample[T any](random *rand.Rand, items []T) []T {
	if len(items) <= sampleSize {
		return items
	}
	chosen := make([]T, sampleSize)
	for i := range chosen {
		chosen[i] = items[random.IntN(len(items))]
	}
	return chosen
}

// draw picks an item with a chance in proportion to its weight, which is positive.
func draw[T any](random *rand.Rand, items []T, weight func(T) float64) T {
	chosen, total := items[0], 0.0
	for _, item := range items {
		w := weight(item)
		total += w
		if random.Float64()*total < w {
			chosen = item
		}
	}
	return chosen
}
