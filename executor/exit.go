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

// ignoreExits is for a server that has turned out to exit after each client.
func (s *Server) ignoreExits(evidence string) {
	s.onExit = IgnoreExit
	s.options.Notify("the server exits after " + evidence + ", so an exit is no finding (--on-exit report makes it one)")
}

// weighExit is for an exit where no seeds have shown what the server usually does. It
// tries a client that has nothing to say, and takes the exit back if that ends the server too.
func (s *Server) weighExit(order agent.Order, exit *agent.Result) error {
	s.onExit = ReportExit
	control := s.order(nil)
	control.Address, control.Reset = order.Address, order.Reset
	if order.Address.Transport == agent.UDP {
		control.Input = schemas.Input{[]byte("\n")}
	}
	result, err := s.executeWith(control, nil)
	if err == nil && result.Cause == agent.CauseExit {
		s.ignoreExits("any client")
		forgive(exit)
	}
	return err
}

// forgive makes an exit the ordinary end of a conversation.
func forgive(exit *agent.Result) {
	exit.Outcome, exit.Cause, exit.Signal, exit.Stack = schemas.OutcomeOK, "", 0, nil
}
