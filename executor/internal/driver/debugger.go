package driver

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/schemas"
)

// A Debugger attaches to the process with the given ID. If that has not crashed
// yet, it returns once it holds the process, and ended is closed when it has quit.
type Debugger func(pid int, crashed bool) (ended <-chan struct{}, err error)

var errDebuggerQuit = errors.New("the debugger has quit")

// Debug runs an input from a cold start twice, and returns the first run, which has no debugger. The second
// has no time-out, and the debugger attaches before its first message, to the process that serves the
// client. If it is another process that crashes, the debugger attaches to that one, after the fact.
func (s *Server) Debug(input schemas.Input, attach Debugger) (*Replay, error) {
	order := s.Order(input)
	order.Reset, order.Leaks = schemas.ResetCold, s.leaks
	var serving, crashed int
	rehearsal := &script{server: s, input: input}
	result, err := s.executeWith(order.Traced(), func(turn agent.Turn) ([]byte, error) {
		if turn.Crashed {
			crashed = turn.PID
		} else if turn.Delivered == 0 && !turn.Last {
			serving = turn.PID
		}
		return rehearsal.next(turn)
	})
	if err != nil {
		return nil, err
	}
	// LeakSanitizer needs ptrace for itself, and the memory limit strikes from outside.
	afterwards := crashed != 0 && (crashed != serving || result.Cause != "")
	if !afterwards && serving == 0 {
		return nil, errors.New("the server does not wait for the first message, so there is no process to debug")
	}
	order.Timeout, order.Leaks = 365*24*time.Hour, order.Leaks && afterwards
	return replayOf(result), s.underDebugger(order, attach, afterwards)
}

func (s *Server) underDebugger(order Order, attach Debugger, afterwards bool) error {
	var ended <-chan struct{}
	play := &script{server: s, input: order.Input}
	_, err := s.executeWith(order, func(turn agent.Turn) (message []byte, err error) {
		if ended == nil && turn.Crashed == afterwards {
			pid, running := turn.PID, s.agent
			if s.config.Sandbox != nil {
				pid = running.HostPID(pid)
			}
			if pid == 0 {
				return nil, errors.New("the process has ended before a debugger could attach")
			}
			ended, err = attach(pid, turn.Crashed)
			if err != nil {
				return nil, fmt.Errorf("starting the debugger: %w", err)
			}
			// A hang would go on for ever.
			go func() { <-ended; running.Close() }()
		}
		if turn.Crashed && ended != nil {
			<-ended
			return nil, errDebuggerQuit
		}
		return play.next(turn)
	})
	if ended == nil {
		return cmp.Or(err, errors.New("the input did not crash the server a second time"))
	}
	<-ended
	s.stopAgent()
	return nil
}
