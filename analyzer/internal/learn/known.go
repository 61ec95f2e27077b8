package learn

import "slices"

const (
	// maxKnown bounds the words that are remembered after their stories have gone.
	maxKnown = 1 << 18
	pageBits = 9
)

type wordKey struct{ object, word int32 }

// knownWords has the words that have changed, and why, if so, their changes are no longer held. One message may
// change thousands of words of an object, so neighbours are kept together. Its zero value is empty.
type knownWords struct {
	// pages has one more than an index in reasons for each word that is known.
	pages   map[wordKey]*[1 << pageBits]uint8
	reasons []reason
	// counts has the number of words with each reason, and size their sum.
	counts map[reason]int
	size   int
}

// split returns the key of the word's page, and its place there. The word may be negative.
func (key wordKey) split() (page wordKey, at int32) {
	return wordKey{key.object, key.word >> pageBits}, key.word & (1<<pageBits - 1)
}

func (k *knownWords) get(key wordKey) (why reason, known bool) {
	page, at := key.split()
	if words := k.pages[page]; words != nil && words[at] != 0 {
		return k.reasons[words[at]-1], true
	}
	return "", false
}

// why returns "" for a word whose changes are held.
func (k *knownWords) why(key wordKey) reason {
	why, _ := k.get(key)
	return why
}

func (k *knownWords) set(key wordKey, why reason) {
	if k.pages == nil {
		k.pages, k.counts = map[wordKey]*[1 << pageBits]uint8{}, map[reason]int{}
	}
	if old, known := k.get(key); known {
		k.counts[old]--
	} else {
		k.size++
	}
	k.counts[why]++
	if !slices.Contains(k.reasons, why) {
		k.reasons = append(k.reasons, why)
	}
	page, at := key.split()
	if k.pages[page] == nil {
		k.pages[page] = new([1 << pageBits]uint8)
	}
	k.pages[page][at] = uint8(slices.Index(k.reasons, why) + 1)
}
