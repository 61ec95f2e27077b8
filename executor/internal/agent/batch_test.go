package agent

import (
	"bytes"
	"testing"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

func TestBatchesPassThroughTheAgentWithoutAllocating(t *testing.T) {
	l := &loop{conversation: &conversation{server: &server{shared: new(contract.Shared)}}}
	input, shared := schemas.Input{[]byte("one"), []byte("three")}, &l.shared.Loop
	var batch Batch
	var pipe bytes.Buffer
	var shapes []byte
	var result *BatchResult
	allocations := testing.AllocsPerRun(10, func() {
		for batch.Reset(); !batch.Full(); {
			batch.Add(input, 0, 7)
		}
		received := Batch{ShapesSize: len(batch.shapes), DataSize: len(batch.data)}
		err := batch.send(&pipe)
		if err == nil {
			shapes, err = received.receive(&pipe, shared, shapes)
		}
		if err != nil {
			t.Fatal(err)
		}
		shared.Done = shared.Count
		result = l.collect(shared.Count, "")
	})
	last := shared.Batch[contract.MaxBatchInputs-1]
	if got := shared.Data[shared.Starts[last.First+1]:shared.Starts[last.First+last.Count]]; string(got) != "three" || result.Done != contract.MaxBatchInputs ||
		last.Schedule != 7 {
		t.Errorf("%d executions are done, and the last has the schedule %d and ends in %q", result.Done, last.Schedule, got)
	}
	if allocations > 1 {
		t.Errorf("a batch takes %v allocations, where only its result needs one", allocations)
	}
}
