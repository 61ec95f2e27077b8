package schemas

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestWalkRebuildsSnapshots(t *testing.T) {
	trace := Trace{
		Regions: []Region{{Size: 3, End: 3}, {Size: 2, First: 1, End: 2}, {Size: 9, First: 1, End: 1}},
		Snapshots: []Snapshot{
			{Patches: []Patch{{Offset: 1, Data: []byte{1}}}},
			{Patches: []Patch{{Region: 1, Data: []byte{2, 3}}}},
			{Patches: []Patch{{Offset: 2, Data: []byte{4}}}},
		},
	}
	var got []string
	err := trace.Walk(func(i int, memory [][]byte) { got = append(got, fmt.Sprint(i, memory)) })
	want := []string{"0 [[0 1 0] [] []]", "1 [[0 1 0] [2 3] []]", "2 [[0 1 4] [] []]"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestWalkRefusesImpossibleTraces(t *testing.T) {
	small := []Region{{Size: 4, End: 1}}
	for _, c := range []struct {
		regions []Region
		patch   Patch
		want    string
	}{
		{small, Patch{Region: 1}, "does not exist"},
		{small, Patch{Region: -1}, "does not exist"},
		{small, Patch{Offset: 4, Data: []byte{1}}, "outside"},
		{small, Patch{Offset: math.MaxUint64, Data: []byte{1}}, "outside"},
		{[]Region{{Size: 4}}, Patch{Data: []byte{1}}, "outside"},
		{[]Region{small[0], {Size: MaxSnapshotSize, End: 1}}, Patch{}, "larger"},
		{[]Region{small[0], {Size: math.MaxUint64, End: 1}}, Patch{}, "larger"},
	} {
		trace := Trace{Regions: c.regions, Snapshots: []Snapshot{{Patches: []Patch{c.patch}}}}
		err := trace.Walk(func(int, [][]byte) { t.Errorf("%+v was visited", c) })
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
