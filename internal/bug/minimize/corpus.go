package minimize

import "slices"

// An Item is an input of a corpus, as far as choosing among them goes.
type Item[F comparable] struct {
	// Features are what the input covers, each once.
	Features []F
	Size     int
}

// Corpus returns, in order, the indices of few items that have all features between them.
// Of items that add equally much it takes the smallest, and none that it returns can be left out.
func Corpus[F comparable](items []Item[F]) []int {
	holders := map[F]int{}
	var chosen []int
	// A gain only falls, so one that is too low already need not be counted again.
	gains := make([]int, len(items))
	for i, item := range items {
		gains[i] = len(item.Features)
	}
	for {
		best := -1
		for i, item := range items {
			if gains[i] == 0 || best >= 0 && gains[i] < gains[best] {
				continue
			}
			gains[i] = count(item.Features, func(f F) bool { return holders[f] == 0 })
			if gains[i] > 0 && (best < 0 || gains[i] > gains[best] || gains[i] == gains[best] && item.Size < items[best].Size) {
				best = i
			}
		}
		if best < 0 {
			break
		}
		chosen, gains[best] = append(chosen, best), 0
		for _, f := range items[best].Features {
			holders[f]++
		}
	}
	// Later choices may cover all that an earlier one was taken for.
	chosen = slices.DeleteFunc(chosen, func(i int) bool {
		if slices.ContainsFunc(items[i].Features, func(f F) bool { return holders[f] == 1 }) {
			return false
		}
		for _, f := range items[i].Features {
			holders[f]--
		}
		return true
	})
	slices.Sort(chosen)
	return chosen
}

func count[F any](features []F, counts func(F) bool) (n int) {
	for _, f := range features {
		if counts(f) {
			n++
		}
	}
	return n
}
