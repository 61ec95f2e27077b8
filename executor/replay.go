package executor

import (
	"statewalk/executor/internal/agent"
	"statewalk/schemas"
)

// A Replay is one input run for a person to look at.
type Replay struct {
	// Execution lacks the fields that only a job can fill.
	Execution *schemas.Execution
	// Finding is nil unless the server crashed or hung.
	Finding *schemas.Finding
	// Closed says that the server ended the conversation, and Blocked that it
	// stopped reading to wait for something else.
	Closed, Blocked bool
	// Output is the end of what the server printed.
	Output []byte
	// Sent is the input as the hook rewrote it, or nil without one.
	Sent schemas.Input
	// Calls names the functions that moved bytes from or to the client.
	Calls []string
}

// Replay runs an input with snapshots.
func (s *Server) Replay(input schemas.Input) (*Replay, error) {
	order := traced(s.order(input))
	order.Leaks, order.Advise = s.leaks, true
	result, err := s.execute(order)
	if err != nil {
		return nil, err
	}
	return replayOf(input, result), nil
}

func replayOf(input schemas.Input, result *agent.Result) *Replay {
	replay := &Replay{
		Execution: executionOf(schemas.Run{Input: input}, result), Output: result.Output, Sent: result.Sent, Calls: result.Calls,
		Closed: result.Ending == agent.EndClosed, Blocked: result.Ending == agent.EndBlocked,
	}
	if result.Outcome != schemas.OutcomeOK {
		replay.Finding = describe(result)
		replay.Finding.Input = input
	}
	// A leak shows only after the conversation, which has states like any other.
	if result.Cause == agent.CauseLeak {
		replay.Execution.Run.Outcome = schemas.OutcomeOK
	}
	return replay
}

// Outcome is ok, or the label of the finding.
func (r *Replay) Outcome() string {
	if r.Finding == nil {
		return string(schemas.OutcomeOK)
	}
	return r.Finding.Label()
}

// traced asks for snapshots, and allows for the time that they take.
func traced(order agent.Order) agent.Order {
	order.Trace, order.Replies = true, true
	order.Timeout += snapshotTime
	return order
}

func executionOf(run schemas.Run, result *agent.Result) *schemas.Execution {
	run.Delivered, run.Outcome, run.Coverage = result.Delivered, result.Outcome, result.Coverage
	return &schemas.Execution{Run: run, Replies: result.Replies, Trace: *result.Trace}
}
