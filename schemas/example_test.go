package schemas_test

import (
	"fmt"
	"log"
	"os"

	"statewalk/schemas"
)

// Decode some events as the log stores them, and follow the current inference.
func Example() {
	var inference schemas.InferenceID
	for _, name := range []string{"campaign", "state_sequence", "finding"} {
		data, err := os.ReadFile("testdata/v1/" + name + ".msgpack")
		if err != nil {
			log.Fatal(err)
		}
		event, err := schemas.Decode(data)
		if err != nil {
			log.Fatal(err)
		}
		inference = inference.After(event)
		switch e := event.(type) {
		case *schemas.Campaign:
			fmt.Println("fuzzing", e.Command, "under inference", inference)
		case *schemas.StateSequence:
			if e.Run.Inference == inference {
				fmt.Printf("%q goes through the states %v\n", e.Run.Input, e.States)
			}
		case *schemas.Finding:
			fmt.Println(e.Label()+":", e.Title)
		}
	}
	// Output:
	// fuzzing [./server -f] under inference 2
	// ["USER a\r\n" "\x00\xff"] goes through the states [0 1 1]
	// crash: SIGSEGV in main
}
