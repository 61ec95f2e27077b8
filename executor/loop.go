package executor

import (
	"statewalk/executor/internal/agent"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// A loop runs inputs that share a prefix in place. Any other execution ends it, and it then opens again when it is needed.
type loop struct {
	server  *Server
	opening agent.Opening
	// position is how much of the prefix the trials start after.
	position int
	trials   agent.Batch
	// why says what the server did in the last trial that was abandoned.
	why string
}

// newLoop keeps the buffers of the last one.
func (s *Server) newLoop(prefix schemas.Input, places []schemas.Place) *loop {
	if s.rung != schemas.ResetPrefix {
		prefix = nil
	}
	l := &s.loop
	l.server, s.looping, l.trials.Forget = s, false, nil
	l.opening = agent.Opening{
		Address: s.address, Prefix: prefix, Timeout: s.timeout, Exits: s.onExit != IgnoreExit, Places: places,
		Unzeroed: s.options.Unzeroed, Known: append(l.opening.Known[:0], make([]byte, s.mapSize)...),
	}
	return l
}

// open returns why the server cannot loop now, if so. It may move the position, so it comes before add.
func (l *loop) open() (refusal string, err error) {
	s := l.server
	l.trials.Reset()
	if s.looping {
		return "", nil
	}
	if err := s.revive(); err != nil {
		return "", err
	}
	opened, err := s.agent.Open(&l.opening)
	if err != nil {
		s.stopAgent()
		return "", s.explain(err)
	}
	s.looping = opened.Refusal == ""
	if s.looping {
		l.position, l.opening.Prefix = opened.Position, l.opening.Prefix[:opened.Position]
	}
	return opened.Refusal, nil
}

// add takes a whole input, and the contract's Wish bits.
func (l *loop) add(input schemas.Input, wishes uint32) {
	l.trials.Add(input[l.position:], wishes)
}

// try runs some of the inputs that were added since open: the first at least.
func (l *loop) try() (*agent.BatchResult, error) {
	s := l.server
	tried, err := s.agent.Try(&l.trials)
	if err != nil {
		s.stopAgent()
		return nil, s.explain(err)
	}
	l.trials.Forget = nil
	s.looping = !tried.Ended
	if tried.Why != "" {
		l.why = tried.Why
	}
	return tried, nil
}

// tryOne returns nil if there is no loop to be had.
func (l *loop) tryOne(input schemas.Input) (*agent.Execution, error) {
	if refusal, err := l.open(); refusal != "" || err != nil {
		return nil, err
	}
	l.trials.Learn, l.trials.Limit = false, 0
	l.add(input, contract.WishDigest)
	tried, err := l.try()
	if err != nil || len(tried.Notable) == 0 {
		return nil, err
	}
	return &tried.Notable[0], nil
}

// agrees reports whether a trial that started at position went as a run over the socket did, which has its replies.
func agrees(trial *agent.Execution, position int, result *agent.Result) bool {
	if trial.Verdict == contract.VerdictCrashed {
		return result.Outcome == schemas.OutcomeCrash
	}
	return result.Outcome == schemas.OutcomeOK && result.Delivered == position+trial.Delivered &&
		trial.Digest == agent.Digest(result.Replies[position+1:])
}
