package ui

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"statewalk/internal/explain"
	"statewalk/internal/tool/replay"
	"statewalk/schemas"
)

func TestPageIsBoundedWhateverTheCampaign(t *testing.T) {
	t.Parallel()
	// In JSON, each of these characters takes six bytes.
	long := func(n int) string { return fmt.Sprint(n, strings.Repeat("<", 300)) }
	learned := new(schemas.Learned)
	for i := range maxPlaces + 1 {
		learned.Places = append(learned.Places, schemas.Place{Name: long(i), Where: long(i)})
	}
	p, position := newFullFold(), schemas.Position(0)
	apply := func(event schemas.Event) {
		position++
		p.apply(schemas.Record{Position: position, Time: time.Unix(int64(position), 0), Event: event})
	}
	apply(&schemas.Campaign{Inference: 1})
	apply(&schemas.Calibration{Inference: 1, Order: 1, Method: schemas.MethodLearned, Learned: learned})
	const states = maxStates + 200
	for id := 1; id <= states; id++ {
		meaning := schemas.Meaning{Label: long(id)}
		apply(&schemas.StateAdded{Inference: 1, Order: uint64(id + 1), State: schemas.StateID(id), Meaning: meaning})
		sequence := &schemas.StateSequence{States: []schemas.StateID{0}, Run: schemas.Run{
			Inference: 1, Task: schemas.TaskStacked, Outcome: schemas.OutcomeOK, Coverage: schemas.Coverage{schemas.NewHit(uint32(id), 1)},
		}}
		for i := range 10 {
			sequence.Run.Input = append(sequence.Run.Input, []byte(long(10*id+i)))
			sequence.States = append(sequence.States, schemas.StateID(1+(id+i*i*i)%states))
		}
		apply(sequence)
	}
	for id := range 80 {
		apply(&schemas.Finding{Signature: fmt.Sprint(id), Keys: []string{fmt.Sprint(id)}, Output: bytes.Repeat([]byte("<"), 2*maxOutput)})
	}
	sweep := new(replay.Sweep)
	whole := explain.Of(p.Campaign)
	for epsilon := range 5 {
		m := *whole
		m.Transitions = m.Transitions[:epsilon]
		sweep.Rows = append(sweep.Rows, replay.Row{Epsilon: epsilon, Machine: &m})
	}

	campaign, radii := describeCampaign(p.Campaign, p, phaseStopped, ""), describeSweep(sweep, nil, p.replies)
	page, err := renderFile(campaign, radii)
	check(t, err)
	m := campaign.MachineSet.Machines[0]
	if len(page) > 25<<20 || len(m.States) != maxStates+1 || m.StatesLeftOut != 200 || len(m.Transitions) != maxTransitions || m.TransitionsLeftOut == 0 {
		t.Errorf("the page has %d bytes, %d states and %d transitions", len(page), len(m.States), len(m.Transitions))
	}
	entered := map[schemas.StateID]bool{}
	for _, each := range m.Transitions {
		entered[each.To] = true
	}
	if len(entered) != maxStates || campaign.MachineSet.PlacesLeftOut != 1 || campaign.Findings.LeftOut == 0 || len(campaign.Timeline) > maxSamples {
		t.Errorf("%d states have a way in; %d findings are left out; there are %d samples", len(entered), campaign.Findings.LeftOut, len(campaign.Timeline))
	}
	if first, last := radii.Radii[0], radii.Radii[4]; first.Machine != -1 || first.States != states || last.Machine != 0 {
		t.Errorf("the radii are %+v", radii.Radii)
	}
	if last := campaign.Timeline[len(campaign.Timeline)-1]; last.Edges != states || last.States != states || last.Seconds != float64(position-1) {
		t.Errorf("the timeline ends with %+v", last)
	}
}

func TestLongAndBinaryBytesAreShown(t *testing.T) {
	got := showReplies([][]byte{nil, []byte("a\r\nb\\\n"), []byte("\x00\n\x01"), bytes.Repeat([]byte("x"), maxReply+1)})
	for i, want := range []string{"", `a\r\n` + "\n" + `b\\\n`, `\x00\n\x01`, strings.Repeat("x", maxReply) + "… [1025 bytes in all]"} {
		if got[i] != want {
			t.Errorf("got %q, want %q", got[i], want)
		}
	}
}
