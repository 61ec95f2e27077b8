package executor

import (
	"statewalk/executor/internal/agent"
	"statewalk/schemas"
)

// A Step is two coverage probes that ran one after the other in one stack frame.
type Step = agent.Step

// Steps runs an input, and returns each step that the server took, once. After
// a cold start, that includes the server's start-up.
func (s *Server) Steps(input schemas.Input) ([]Step, schemas.Outcome, error) {
	order := s.order(input)
	order.Steps, order.Timeout = true, 2*order.Timeout
	result, err := s.execute(order)
	if err != nil {
		return nil, "", err
	}
	return result.Steps, result.Outcome, nil
}

// Modules lists the files of the server's instrumented program and libraries.
func (s *Server) Modules() []string { return s.files }
