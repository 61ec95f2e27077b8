package driver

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

// decideOnExit settles what an exit means, where no seed has shown that the server outlives a client. It is no
// finding if a client that has nothing to say ends the server too. That client gets the address and reset of like.
func (s *Server) decideOnExit(like Order) error {
	s.onExit = ReportExit
	control := s.Order(nil)
	control.Address, control.Reset = like.Address, like.Reset
	if like.Address.Transport == agent.UDP {
		control.Input = schemas.Input{[]byte("\n")}
	}
	result, err := s.executeWith(control, nil)
	if err == nil && result.Cause == agent.CauseExit {
		s.onExit = IgnoreExit
		s.Notify("the server exits after any client, so an exit is no finding (--on-exit report makes it one)")
	}
	return err
}

// judgeExit is for the first exit outside calibration. It takes the finding back if the server exits after each client.
func (s *Server) judgeExit(result *Result) error {
	err := s.decideOnExit(result.Order)
	if s.onExit == IgnoreExit {
		result.Outcome, result.Cause, result.Signal, result.Stack = schemas.OutcomeOK, "", 0, nil
	}
	return err
}
