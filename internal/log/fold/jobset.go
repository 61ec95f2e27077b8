package fold

import (
	"slices"
	"sort"

	"statewalk/schemas"
)

// A jobSet is a set of job IDs, as sorted ranges with a gap between each two. Jobs end nearly in order, so it stays small.
type jobSet []jobRange

// A jobRange includes both ends.
type jobRange struct{ First, Last schemas.JobID }

// add reports whether the job is new.
func (s *jobSet) add(job schemas.JobID) bool {
	ranges := *s
	from := sort.Search(len(ranges), func(i int) bool { return ranges[i].Last >= job })
	if from < len(ranges) && ranges[from].First <= job {
		return false
	}
	joined, end := jobRange{job, job}, from
	if end < len(ranges) && ranges[end].First == job+1 {
		joined.Last = ranges[end].Last
		end++
	}
	if from > 0 && ranges[from-1].Last == job-1 {
		from--
		joined.First = ranges[from].First
	}
	*s = slices.Replace(ranges, from, end, joined)
	return true
}
