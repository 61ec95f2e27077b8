package agent

import (
	"sync/atomic"
	"time"

	"statewalk/executor/internal/capture"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// A conversation is one input being played to a server that waits for a client.
type conversation struct {
	*server
	socket  *socket
	timeout time.Duration
	// periodic holds the IDs of the threads that are contract.Periodic.
	periodic map[int32]bool
	// preexisting are the tasks that were there before the client, and beforeMessage those
	// that were there before the last message. That is nil until the first one.
	preexisting, beforeMessage []task
	// receivedBefore is Live.Received before the last message.
	receivedBefore uint64
	// dataConns are the connections to the ports that the server opened.
	dataConns []*socket
	// blocked is where the server's threads stood when the last turn ended.
	blocked quiescence
}

// play runs the whole conversation, and judges how it ended.
func (c *conversation) play(order *Order) (*Result, error) {
	result := &Result{Outcome: schemas.OutcomeOK}
	if order.Stepwise {
		c.socket.room = MaxStepwiseReply
	}
	end := c.deliver(order, result)
	switch end {
	case contract.Closed:
		result.Ending = EndClosed
	case contract.Blocked, contract.Unread:
		result.Ending = EndBlocked
	}
	for c.decide(end, false) == contract.HangUp {
		atomic.StoreUint32(&c.shared.Live.Tracing, 0)
		c.socket.hangUp()
		end = c.playTurn()
	}
	// Only the agent sees all of the server's processes, so these two checks are not among the rules.
	exited := false
	if end != contract.Crashed && end != contract.Hung {
		exited = order.Exits && c.wentDown(order.Address)
		if !exited && order.Leaks && c.leaks() {
			end = contract.Crashed
		}
	}
	for bit, name := range contract.Calls() {
		if order.Replies && c.shared.Live.Calls>>bit&1 != 0 {
			result.Calls = append(result.Calls, name)
		}
	}
	if order.Stepwise && end == contract.Crashed {
		c.ask(Turn{Delivered: result.Delivered, PID: int(c.shared.Crash.PID), Last: true, Crashed: true})
	}
	switch {
	case exited:
		c.reportExit(result)
	case end == contract.Hung:
		c.reportHang(result)
	case end == contract.Crashed:
		return result, c.reportCrash(result)
	}
	return result, nil
}

// decide returns what the client does after a turn that came to the given end.
func (c *conversation) decide(end contract.Facts, moreMessages bool) contract.Facts {
	return contract.DecideConversation(end | contract.MoreMessages.When(moreMessages) |
		contract.Datagrams.When(c.socket.udp) | contract.HungUp.When(c.socket.hungUp))
}

// deliver sends one message after another, for as long as the rules say so. It returns how the last turn ended.
func (c *conversation) deliver(order *Order, result *Result) contract.Facts {
	var recorder *capture.Recorder
	if order.Trace {
		recorder = c.library.NewRecorder()
		defer func() { result.Trace = recorder.Finish() }()
	}
	var message []byte
	for count := 0; ; count++ {
		start := time.Now()
		if count > 0 {
			c.compareDuring(count-1, order.Compare)
			c.send(message)
		}
		end := c.playTurn()
		result.Comparisons = c.takeComparisons(result.Comparisons, count-1, message)
		result.Slowest = max(result.Slowest, time.Since(start))
		if end == contract.Unread && count > 0 {
			return end
		}
		result.Delivered = count
		if recorder != nil {
			recorder.Record(count, end == contract.Waiting)
		}
		if order.Replies || order.Stepwise {
			c.socket.drain()
		}
		reply, parts := c.socket.takeReply()
		if order.Replies {
			result.Replies = append(result.Replies, reply)
			result.Read = result.Read || count > 0 && c.hasRead(reply)
		}
		more := count < len(order.Input)
		if order.Stepwise {
			message = c.ask(Turn{Delivered: count, Reply: parts, PID: int(c.shared.Live.Serving), Last: c.decide(end, true) != contract.Send})
			more = len(message) > 0
		} else if more {
			message = order.Input[count]
		}
		if c.decide(end, more) != contract.Send {
			return end
		}
	}
}

// hasRead reports whether the server has taken a message. One whose I/O bypasses libc shows that
// by a reply, by closing with nothing left unread, or by waiting for more.
func (c *conversation) hasRead(reply []byte) bool {
	return c.shared.Live.Received > 0 || !c.socket.reset && (len(reply) > 0 || c.socket.closed || c.mayAwaitInput(c.blocked))
}

// send begins the turn of a message.
func (c *conversation) send(message []byte) {
	atomic.StoreUint32(&c.shared.Live.Replied, 0)
	c.receivedBefore = atomic.LoadUint64(&c.shared.Live.Received)
	c.beforeMessage, _ = c.listTasks()
	c.socket.send(message)
}
