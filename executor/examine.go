package executor

import (
	"time"

	"statewalk/schemas"
)

// Cover runs an input in the quickest way. It returns no coverage unless the server survives.
func (s *Server) Cover(input schemas.Input) (schemas.Coverage, error) {
	result, err := s.execute(s.order(input))
	if err != nil || result.Outcome != schemas.OutcomeOK {
		return nil, err
	}
	return result.Coverage, nil
}

// Examine runs an input from a cold start. It returns the crash or hang, with its rate, or nil.
func (s *Server) Examine(input schemas.Input) (*schemas.Finding, error) {
	bench := s.bench()
	order := bench.coldOrder(new(schemas.Finding), input)
	order.Leaks = s.leaks
	finding, err := bench.show(order)
	if finding == nil {
		return nil, err
	}
	return finding, bench.confirm(finding)
}

// Shrink returns the finding with the smallest input that it finds for the same bug within the budget.
func (s *Server) Shrink(finding *schemas.Finding, budget time.Duration) (*schemas.Finding, error) {
	return s.bench().shrink(finding, budget)
}
