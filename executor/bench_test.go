package executor

import (
	"bytes"
	"testing"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/internal/bug"
	"statewalk/schemas"
)

// everyFourth is a bench whose server crashes on BUG, however that is split, in one run of four.
func everyFourth() bench {
	runs := 0
	return bench{new(Server), func(order agent.Order) (*agent.Result, error) {
		runs++
		if runs%4 != 0 || !bytes.Contains(bytes.Join(order.Input, nil), []byte("BUG")) {
			return &agent.Result{Outcome: schemas.OutcomeOK}, nil
		}
		return &agent.Result{Outcome: schemas.OutcomeCrash, Signal: 11}, nil
	}, new(bug.Set)}
}

func TestABugThatStrikesSometimesIsRatedAndMinimised(t *testing.T) {
	b, finding := everyFourth(), describe(&agent.Result{Outcome: schemas.OutcomeCrash, Signal: 11})
	finding.Input = bytes.Fields([]byte("hello aBU Gs bye"))
	if err := b.confirm(finding); err != nil || finding.Reproduced != 2 || finding.Reruns != flakyReruns {
		t.Fatalf("it reproduced in %d of %d runs (%v)", finding.Reproduced, finding.Reruns, err)
	}
	small, err := b.shrink(finding, time.Hour)
	if err != nil || !small.Minimal || string(bytes.Join(small.Input, []byte("|"))) != "BUG" {
		t.Errorf("got %+v, %v", small, err)
	}
}
