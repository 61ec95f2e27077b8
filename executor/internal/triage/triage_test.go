package triage

import (
	"bytes"
	"testing"
	"time"

	"statewalk/executor/internal/driver"
	"statewalk/internal/bug"
	"statewalk/schemas"
)

// everyFourth is a server that crashes on BUG, however that is split, in one run of four.
type everyFourth struct{ runs int }

func (*everyFourth) Order(input schemas.Input) (order driver.Order) {
	order.Input = input
	return order
}

func (*everyFourth) Schedules() bool { return false }

func (s *everyFourth) Execute(order driver.Order) (*driver.Result, error) {
	s.runs++
	if s.runs%4 == 0 && bytes.Contains(bytes.Join(order.Input, nil), []byte("BUG")) {
		return crash(order), nil
	}
	result := &driver.Result{Order: order}
	result.Outcome = schemas.OutcomeOK
	return result, nil
}

func crash(order driver.Order) *driver.Result {
	result := &driver.Result{Order: order}
	result.Outcome, result.Signal = schemas.OutcomeCrash, 11
	return result
}

func TestABugThatStrikesSometimesIsRatedAndMinimised(t *testing.T) {
	server := new(everyFourth)
	triager := New(server, new(bug.Set))
	finding := crash(server.Order(bytes.Fields([]byte("hello aBU Gs bye")))).Finding()
	if err := triager.Confirm(finding, false); err != nil || finding.Reproduced != 2 || finding.Reruns != flakyReruns {
		t.Fatalf("it reproduced in %d of %d runs (%v)", finding.Reproduced, finding.Reruns, err)
	}
	small, err := triager.Minimise(finding, time.Hour)
	if err != nil || !small.Minimal || string(bytes.Join(small.Input, []byte("|"))) != "BUG" {
		t.Errorf("got %+v, %v", small, err)
	}
}
