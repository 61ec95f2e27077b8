package mutator_test

import (
	"fmt"

	"statewalk/mutator"
	"statewalk/schemas"
)

// Mutate what a client sends after its user name.
func Example() {
	job := &schemas.Job{
		Task:       schemas.TaskStacked,
		Parent:     schemas.Input{[]byte("USER bob\r\n"), []byte("LIST\r\n"), []byte("QUIT\r\n")},
		Position:   1,
		Framed:     true,
		RandomSeed: 2,
	}
	inputs := mutator.New(job, [][]byte{[]byte("RETR")})
	for step := range 3 {
		if input, operators, ok := inputs.Input(step); ok {
			fmt.Printf("%q %v\n", input, operators)
		}
	}
	// Output:
	// ["USER bob\r\n" "RETR\n"] [replace-word delete-message delete-bytes replace-word]
	// ["USER bob\r\n" "L\xb5````````\xb5\xb5ST\r\n" "QUIT\r\n" "QUIT\r\n"] [insert-message-after set-random-byte insert-constant insert-constant]
	// ["USER bob\r\n" "RETRT\r\n"] [splice-messages replace-word]
}
