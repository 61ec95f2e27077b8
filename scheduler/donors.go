package scheduler

import (
	"math/rand/v2"
	"slices"

	"statewalk/schemas"
)

const (
	// A job is stored for ever, so its donors are few and small.
	maxDonors     = 6
	maxDonorBytes = 4 << 10
	// maxLoneDonation lets one message through where all are larger than maxDonorBytes.
	maxLoneDonation = 64 << 10
	// newestDonors is how many of the latest entries count as new.
	newestDonors = 8
)

// donors picks other entries for a job to take messages from: seeds, whose messages are valid; new entries, which may
// hold a message that no seed has; and any entries, preferably favoured.
func (t *targets) donors(parent *Entry, random *rand.Rand) []schemas.Input {
	pools := [][]*Entry{t.seeds, t.entries[max(0, len(t.entries)-newestDonors):], t.entries}
	var donors []schemas.Input
	taken := []*Entry{parent}
	room := maxDonorBytes
	for i := range maxDonors {
		pool := pools[i%len(pools)]
		if len(pool) == 0 {
			continue
		}
		entry := draw(random, sample(random, pool), donorWeight)
		if slices.Contains(taken, entry) || len(entry.Input) == 0 {
			continue
		}
		taken = append(taken, entry)
		if donor := excerpt(entry.Input, room, random); len(donor) > 0 {
			donors, room = append(donors, donor), room-donor.Size()
		}
	}
	if len(donors) == 0 && len(taken) > 1 {
		if lone := excerpt(taken[1].Input, maxLoneDonation, random); len(lone) > 0 {
			return []schemas.Input{lone[:1]}
		}
	}
	return donors
}

func donorWeight(entry *Entry) float64 {
	if entry.Favoured && entry.Kept != KeptSeed {
		return favouredWeight
	}
	return 1
}

// excerpt returns in if it fits in room bytes, and otherwise a run of its messages that does.
func excerpt(in schemas.Input, room int, random *rand.Rand) schemas.Input {
	if in.Size() <= room {
		return in
	}
	in = in[random.IntN(len(in)):]
	for i, message := range in {
		room -= len(message)
		if room < 0 {
			return in[:i]
		}
	}
	return in
}
