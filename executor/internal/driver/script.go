package driver

import (
	"bytes"

	"statewalk/executor/hook"
	"statewalk/executor/internal/agent"
	"statewalk/schemas"
)

// A script plays an input, through the user's hook if there is one.
type script struct {
	server      *Server
	input, sent schemas.Input
}

func (p *script) next(turn agent.Turn) (message []byte, err error) {
	if turn.Last || turn.Delivered >= len(p.input) {
		return nil, nil
	}
	message = p.input[turn.Delivered]
	if p.server.options.Hook != "" {
		message, err = p.server.fix(turn.Delivered+1, bytes.Join(turn.Reply, nil), message)
	}
	p.sent = append(p.sent[:turn.Delivered], message)
	return message, err
}

func (s *Server) fix(index int, reply, message []byte) (fixed []byte, err error) {
	if s.hook == nil {
		s.hook, err = hook.Start(s.ctx, s.options.Hook, s.config.Dir)
		if err != nil {
			return nil, err
		}
	}
	fixed, err = s.hook.Fix(index, reply, message)
	if err != nil {
		s.stopHook()
	}
	return fixed, err
}

func (s *Server) stopHook() {
	if s.hook != nil {
		s.hook.Close()
		s.hook = nil
	}
}
