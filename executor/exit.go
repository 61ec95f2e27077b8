package executor

import (
	"statewalk/executor/internal/agent"
	"statewalk/schemas"
)

// OnExit says what it means if the server ends, and leaves nobody listening.
type OnExit string

// An exit is a finding, unless the server is one that exits after each client.
const (
	ReportExit OnExit = "report"
	IgnoreExit OnExit = "ignore"
)

func onExitOf(oneClient bool) OnExit {
	if oneClient {
		return IgnoreExit
	}
	return ReportExit
}

// weighExit decides what an exit means, where no seed has shown that the server outlives a client.
// It is no finding if a client that has nothing to say ends the server too.
func (s *Server) weighExit(order agent.Order) error {
	s.onExit = ReportExit
	control := s.order(nil)
	control.Address, control.Reset = order.Address, order.Reset
	if order.Address.Transport == agent.UDP {
		control.Input = schemas.Input{[]byte("\n")}
	}
	result, err := s.executeWith(control, nil)
	if err == nil && result.Cause == agent.CauseExit {
		s.onExit = IgnoreExit
		s.options.Notify("the server exits after any client, so an exit is no finding (--on-exit report makes it one)")
	}
	return err
}

// judgeExit is for the first exit outside calibration. It takes the finding back if the server exits after each client.
func (s *Server) judgeExit(order agent.Order, result *agent.Result) error {
	err := s.weighExit(order)
	if s.onExit == IgnoreExit {
		result.Outcome, result.Cause, result.Signal, result.Stack = schemas.OutcomeOK, "", 0, nil
	}
	return err
}
