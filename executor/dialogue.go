package executor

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

// A Client is the other side of a conversation that is not known in advance. It
// gets what the server said, a datagram or a read at a time, and returns the next
// message, or nil to hang up. If last is set, the server will take no more.
type Client func(reply [][]byte, last bool) ([]byte, error)

// Converse lets a client talk to a freshly started server. The server's time
// stands still while the client thinks, so the messages replay as they were answered.
func (s *Server) Converse(client Client) (*Replay, error) {
	var input schemas.Input
	order := s.order(nil)
	order.Reset = schemas.ResetCold
	result, err := s.executeWith(traced(order), func(turn agent.Turn) ([]byte, error) {
		if turn.Crashed {
			return nil, nil
		}
		message, err := client(turn.Reply, turn.Last)
		if len(message) > 0 && !turn.Last {
			input = append(input, message)
		}
		return message, err
	})
	if err != nil {
		return nil, err
	}
	return replayOf(input, result), nil
}
