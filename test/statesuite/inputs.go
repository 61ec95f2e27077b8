package statesuite

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"statewalk/mutator"
	"statewalk/schemas"
)

const (
	// mutations is how many inputs a server has besides its seeds.
	mutations  = 300
	randomSeed = 1
)

// parseSeeds reads a file NAME.seeds.
func parseSeeds(listing string) ([]schemas.Input, error) {
	inputs := []schemas.Input{nil}
	for i, line := range strings.Split(listing, "\n") {
		switch {
		case line == "":
			inputs = append(inputs, nil)
		case !strings.HasPrefix(line, "#"):
			message, err := strconv.Unquote(line)
			if err != nil || message == "" {
				return nil, fmt.Errorf("line %d is no message: write a Go string literal that is not empty", i+1)
			}
			inputs[len(inputs)-1] = append(inputs[len(inputs)-1], []byte(message))
		}
	}
	inputs = slices.DeleteFunc(inputs, func(input schemas.Input) bool { return input == nil })
	if len(inputs) == 0 {
		return nil, errors.New("it has no seed")
	}
	return inputs, nil
}

// isBinary reports whether the seeds hold control characters other than white space.
func isBinary(seeds []schemas.Input) bool {
	return slices.ContainsFunc(slices.Concat(seeds...), func(message []byte) bool {
		return bytes.ContainsFunc(message, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) })
	})
}

// mutate makes inputs as a campaign's stacked jobs do, each from a random position of a random seed.
func mutate(seeds []schemas.Input) (inputs []schemas.Input) {
	random := rand.New(rand.NewPCG(randomSeed, 0))
	for step := 0; len(inputs) < mutations; step++ {
		parent := seeds[random.IntN(len(seeds))]
		job := &schemas.Job{
			Task: schemas.TaskStacked, Parent: parent, Position: random.IntN(len(parent) + 1), Donors: seeds, RandomSeed: randomSeed,
		}
		if input, _, ok := mutator.New(job, nil).Input(step); ok {
			inputs = append(inputs, input)
		}
	}
	return inputs
}
