package ui

import (
	"fmt"
	"maps"
	"slices"

	"statewalk/schemas"
)

// entryPaths has the states that the corpus takes under one inference, by the entries' IDs. Each path begins with the start state.
type entryPaths map[int][]schemas.StateID

// tracePaths lets the page follow a state from one machine to another, along the messages that reach it.
// The entries that are wanted come first, and then the others for as long as there is room.
func tracePaths(machines []entryPaths, wanted []int) pathsDoc {
	doc, room := pathsDoc{Entries: map[int][]int{}, Steps: [][]schemas.StateID{}}, pathsBudget
	if len(machines) == 0 {
		return doc
	}
	index := map[string]int{}
	for _, entry := range slices.Concat(wanted, slices.Sorted(maps.Keys(machines[0]))) {
		if _, done := doc.Entries[entry]; done {
			continue
		}
		// All machines are of the same executions, so an entry's paths are of one length.
		path, known := make([]int, len(machines[0][entry])), len(doc.Steps)
		for i := range path {
			step := make([]schemas.StateID, len(machines))
			for m, paths := range machines {
				if i < len(paths[entry]) {
					step[m] = paths[entry][i]
				}
			}
			key := fmt.Sprint(step)
			if _, seen := index[key]; !seen {
				index[key] = len(doc.Steps)
				doc.Steps = append(doc.Steps, step)
			}
			path[i] = index[key]
		}
		if !afford(&room, pathsDoc{map[int][]int{entry: path}, doc.Steps[known:]}) {
			doc.Steps = doc.Steps[:known]
			break
		}
		doc.Entries[entry] = path
	}
	return doc
}
