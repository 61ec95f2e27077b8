package agent

import (
	"bytes"
	"testing"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

func TestTrialsPassThroughTheAgentWithoutAllocating(t *testing.T) {
	l := &loop{conversation: &conversation{server: &server{shared: new(contract.Shared)}}}
	input, shared := schemas.Input{[]byte("one"), []byte("three")}, &l.shared.Loop
	var trials Batch
	var pipe bytes.Buffer
	var shapes []byte
	var tried *BatchResult
	allocations := testing.AllocsPerRun(10, func() {
		for trials.Reset(); !trials.Full(); {
			trials.Add(input, 0)
		}
		received := Batch{ShapesSize: len(trials.shapes), DataSize: len(trials.data)}
		err := trials.send(&pipe)
		if err == nil {
			shapes, err = received.receive(&pipe, shared, shapes)
		}
		if err != nil {
			t.Fatal(err)
		}
		shared.Done = shared.Count
		tried = l.collect(shared.Count, "")
	})
	last := shared.Batch[contract.MaxBatchInputs-1]
	if got := shared.Data[shared.Starts[last.First+1]:shared.Starts[last.First+last.Count]]; string(got) != "three" || tried.Done != contract.MaxBatchInputs {
		t.Errorf("%d trials are done, and the last ends in %q", tried.Done, got)
	}
	if allocations > 1 {
		t.Errorf("a batch takes %v allocations, where only its result needs one", allocations)
	}
}
