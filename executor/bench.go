package executor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/internal/bug"
	"statewalk/internal/bug/minimize"
	"statewalk/schemas"
)

const (
	// reruns measure whether a crash reproduces from a cold start, as `statewalk run`
	// would run it. One that only sometimes does gets flakyReruns, and a hang, which is slow, hangReruns.
	reruns, flakyReruns, hangReruns = 3, 10, 2
	// trialTimeout is the most that a candidate for a smaller hang is given at first.
	trialTimeout = 100 * time.Millisecond
	// maxKeptReply bounds each reply in a finding.
	maxKeptReply = 4 << 10
)

// A bench is where findings are run again and minimised.
type bench struct {
	server *Server
	run    func(agent.Order) (*agent.Result, error)
	// known has the bugs that a finding must not be taken for.
	known *bug.Set
}

func (s *Server) bench() bench { return bench{s, s.execute, new(bug.Set)} }

// patientTimeout is long enough that exceeding it is no accident of scheduling.
func (s *Server) patientTimeout() time.Duration { return max(defaultTimeout, 2*s.timeout) }

// describe fills the parts of a finding that one execution shows.
func describe(result *agent.Result) *schemas.Finding {
	finding := &schemas.Finding{Outcome: result.Outcome, Signal: result.Signal, Output: result.Output, Stack: result.Stack, Sent: result.Sent}
	for _, reply := range result.Replies {
		finding.Replies = append(finding.Replies, bytes.Clone(reply[:min(len(reply), maxKeptReply)]))
	}
	bug.Identify(finding, result.OwnFrame, result.Cause)
	if result.Outcome == schemas.OutcomeHang && len(result.Stack) == 0 {
		finding.Title = fmt.Sprintf("hang after message %d", result.Delivered)
	}
	return finding
}

// coldOrder runs an input as the finding's own command would.
func (b bench) coldOrder(finding *schemas.Finding, input schemas.Input) agent.Order {
	order := b.server.order(input)
	order.Reset, order.Timeout, order.Replies = schemas.ResetCold, b.server.patientTimeout(), true
	order.Unzeroed, order.Leaks = order.Unzeroed || finding.Unzeroed, finding.Fault == bug.FaultLeak && b.server.leaks
	return order
}

// show returns what an order ends in, or nil if the server survives it.
func (b bench) show(order agent.Order) (*schemas.Finding, error) {
	result, err := b.run(order)
	if err != nil || result.Outcome == schemas.OutcomeOK {
		return nil, err
	}
	shown := describe(result)
	shown.Input = order.Input
	return shown, nil
}

func (b bench) same(finding, again *schemas.Finding) bool {
	if !bug.Same(finding, again) {
		return false
	}
	other := b.known.Find(again.Keys...)
	return other == nil || !bug.Wanders(finding) || b.known.Find(finding.Keys...) == nil || other.First.Signature == finding.Signature
}

// A rate is the result of running an input again and again.
type rate struct {
	runs int
	// agreeing has what each run showed that was of the same bug.
	agreeing []*schemas.Finding
}

// measure returns the runs until then with an error.
func (b bench) measure(finding *schemas.Finding, order agent.Order) (r rate, err error) {
	wanted := reruns
	if finding.Outcome == schemas.OutcomeHang {
		wanted = hangReruns
	}
	for ; r.runs < wanted; r.runs++ {
		again, err := b.show(order)
		if err != nil {
			return r, err
		}
		if b.same(finding, again) {
			r.agreeing = append(r.agreeing, again)
		}
		// It has happened once, so even the first run that fails to show it is a disagreement.
		if len(r.agreeing) <= r.runs && wanted == reruns {
			wanted = flakyReruns
		}
	}
	return r, nil
}

// confirm gives a new finding its rate and its replies. With an error, they are those of the runs until then.
func (b bench) confirm(finding *schemas.Finding) error {
	// Where a loop is, only several samples tell.
	loose := *finding
	if bug.Wanders(finding) {
		loose.Stack, loose.Keys = nil, []string{""}
	}
	r, err := b.measure(&loose, b.coldOrder(finding, finding.Input))
	finding.Reruns, finding.Reproduced = finding.Reruns+r.runs, finding.Reproduced+len(r.agreeing)
	if len(r.agreeing) > 0 {
		finding.Replies = r.agreeing[0].Replies
	}
	bug.Settle(finding, r.agreeing)
	return err
}

// shrink returns the finding's next revision. Its input is one that has shown the bug from cold starts.
func (b bench) shrink(finding *schemas.Finding, budget time.Duration) (*schemas.Finding, error) {
	revision := *bug.Upgraded(finding)
	revision.Rounds++
	cold := b.coldOrder(&revision, nil)
	quick := cold
	quick.Reset = b.server.reset
	if finding.Outcome == schemas.OutcomeHang {
		quick.Timeout = min(b.server.timeout, trialTimeout)
	} else if !bug.Wanders(finding) {
		quick.Timeout = b.server.timeout
	}
	deadline := time.Now().Add(budget)
	// The quick way may accept what a fresh server, or a patient client, does not bear out.
	for _, order := range []agent.Order{quick, cold} {
		order.Input = finding.Input
		last, err := b.provoke(&revision, order, deadline)
		if err != nil && !errors.Is(err, minimize.ErrDeadline) {
			return nil, err
		} else if last == nil {
			continue
		}
		smaller, ended := minimize.Conversation(finding.Input, minimize.Until(deadline, func(candidate schemas.Input) (bool, error) {
			order.Input = candidate
			again, err := b.provoke(&revision, order, deadline)
			last = cmp.Or(again, last)
			return again != nil, err
		}), func(i int) bool { return i+1 < len(last.Replies) && len(last.Replies[i+1]) > 0 })
		if ended != nil && !errors.Is(ended, minimize.ErrDeadline) {
			return nil, ended
		}
		if adopted, err := b.adopt(&revision, smaller); adopted || err != nil {
			revision.Minimal = ended == nil
			return &revision, err
		}
	}
	return &revision, nil
}

// provoke returns the first run of an order that shows the finding's bug, or nil.
// One that strikes only sometimes gets as many runs as make it unlikely to be missed.
func (b bench) provoke(finding *schemas.Finding, order agent.Order, deadline time.Time) (*schemas.Finding, error) {
	for left := tries(finding); ; {
		again, err := b.show(order)
		if err != nil || b.same(finding, again) && bug.Keeps(finding, again) {
			return again, err
		}
		left--
		if left == 0 {
			return nil, nil
		}
		if time.Now().After(deadline) {
			return nil, minimize.ErrDeadline
		}
	}
}

// tries is how many runs miss a bug of the finding's rate about once in a hundred times.
func tries(finding *schemas.Finding) int {
	const missed, most = 0.01, 30
	if finding.Reproduced >= finding.Reruns || finding.Reproduced <= 0 {
		return 1
	}
	// A rate from so few runs may flatter.
	rate := float64(finding.Reproduced) / float64(finding.Reruns+reruns)
	return min(most, int(math.Ceil(math.Log(missed)/math.Log(1-rate))))
}

// adopt gives the finding another input, if that reproduces it about as well as its own.
func (b bench) adopt(finding *schemas.Finding, input schemas.Input) (bool, error) {
	if slices.EqualFunc(input, finding.Input, bytes.Equal) && finding.Reproduced > 0 && finding.Replies != nil {
		return true, nil
	}
	r, err := b.measure(finding, b.coldOrder(finding, input))
	if reliable := finding.Reruns > 0 && finding.Reproduced == finding.Reruns; err != nil || len(r.agreeing) == 0 || reliable && len(r.agreeing) < r.runs {
		return false, err
	}
	finding.Reruns, finding.Reproduced = r.runs, len(r.agreeing)
	takeOver(finding, r.agreeing[0])
	return true, nil
}

// takeOver gives a finding what one execution has shown of its bug.
func takeOver(finding, shown *schemas.Finding) {
	finding.Input, finding.Output, finding.Replies, finding.Sent = shown.Input, shown.Output, shown.Replies, shown.Sent
	if !bug.Wanders(finding) || len(finding.Stack) == 0 {
		finding.Title, finding.Fault, finding.Signal = shown.Title, shown.Fault, shown.Signal
		finding.Stack, finding.Blamed, finding.Sanitizer = shown.Stack, shown.Blamed, shown.Sanitizer
	}
}
