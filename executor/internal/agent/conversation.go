package agent

import (
	"slices"
	"sync/atomic"
	"time"

	"statewalk/executor/internal/capture"
	"statewalk/internal/contract"
	"statewalk/schemas"
)

// floodSize is enough reply to have filled the socket and blocked the server.
const floodSize = 16 << 10

// A turnEnd is how the server's work on one message ended.
type turnEnd int

const (
	turnWaits turnEnd = iota
	turnClosed
	// turnUnread means that the server never took the message.
	turnUnread
	turnCrashed
	turnHung
)

// A conversation is one input being played to a server that waits for a client.
type conversation struct {
	*server
	socket  *socket
	timeout time.Duration
	// napped holds the tasks that have been woken from a short wait. They look for work
	// by themselves, so a long sleep of theirs may be part of it.
	napped map[int]bool
	// elders are the tasks that were there before the client, and earlier those
	// that were there before the message. It is nil until the first message.
	elders, earlier []task
}

func (c *conversation) play(order *Order) *Result {
	result := &Result{Outcome: schemas.OutcomeOK}
	var recorder *capture.Recorder
	if order.Trace {
		recorder = c.library.NewRecorder()
	}
	end := turnWaits
	for message := 0; message <= len(order.Input) && end == turnWaits; message++ {
		start, before := time.Now(), atomic.LoadUint64(&c.shared.Live.Received)
		if message > 0 {
			atomic.StoreUint32(&c.shared.Live.Replied, 0)
			c.earlier, _ = c.census()
			c.socket.send(order.Input[message-1])
		}
		end = c.turn()
		result.Slowest = max(result.Slowest, time.Since(start))
		if end == turnUnread && message > 0 && atomic.LoadUint64(&c.shared.Live.Received) == before {
			break
		}
		result.Delivered = message
		if recorder != nil {
			recorder.Record(message, end == turnWaits)
		}
		if order.Replies {
			c.socket.drain()
			result.Replies = append(result.Replies, c.socket.reply)
		}
		c.socket.reply = nil
	}
	if recorder != nil {
		result.Trace = recorder.Finish()
	}

	switch end {
	case turnClosed:
		// It may have closed only its own side.
		result.Ending, end = EndClosed, c.farewell()
	case turnUnread:
		result.Ending = EndBlocked
	case turnWaits:
		end = c.farewell()
	}
	switch end {
	case turnCrashed:
		result.Outcome, result.Signal = schemas.OutcomeCrash, int(c.shared.Crash.Signal)
		result.Stack, result.OwnFrame = c.library.CrashStack()
	case turnHung:
		result.Outcome = schemas.OutcomeHang
	}
	return result
}

// farewell lets the server clean up after the client, which is where many bugs are.
func (c *conversation) farewell() turnEnd {
	if c.socket.udp {
		return turnWaits
	}
	atomic.StoreUint32(&c.shared.Live.Tracing, 0)
	c.socket.hangUp()
	return c.turn()
}

func (c *conversation) served() bool {
	live := &c.shared.Live
	return atomic.LoadUint64(&live.Received) >= c.socket.sent && (c.socket.udp || atomic.LoadUint32(&live.Accepted) != 0)
}

// exchange moves bytes both ways, and reports whether that may have woken the server.
func (c *conversation) exchange() bool {
	drained := c.socket.drain()
	if !c.socket.udp && c.socket.received < atomic.LoadUint64(&c.shared.Live.Sent) {
		c.socket.acknowledge()
		drained += c.socket.drain()
	}
	return c.socket.flush() || drained >= floodSize
}

// turn waits until the server is done with what it was last sent.
func (c *conversation) turn() turnEnd {
	deadline := time.Now().Add(c.timeout)
	var short rounds
	detours := 0
	for {
		r, verdict := c.settle(deadline, c.served, func() { c.exchange() })
		switch {
		case verdict == crashed:
			return turnCrashed
		case verdict == timedOut:
			return turnHung
		case c.exchange():
			if time.Now().After(deadline) {
				return turnHung
			}
			continue
		case r.empty():
			return turnClosed
		}

		if t, found := short.next(c, r); found {
			c.expire(t, deadline)
			continue
		}
		if c.socket.closed {
			return turnClosed
		}
		if r.waitsFor(contract.WaitClient) || c.mayAwaitInput(r) {
			return turnWaits
		}
		// No one waits for the client.
		reader, stuck := c.reader(r)
		t, timed := r.earliest(func(t task) bool {
			return t.index == reader || !t.waitsFor(contract.WaitListener) || c.shared.Live.Accepted == 0
		})
		switch late := time.Now().After(deadline); {
		case stuck && late:
			return turnHung
		case timed && !late && (stuck || detours < maxDetours && !c.socket.hungUp):
			detours++
			c.expire(t, deadline)
		case stuck || reader < 0 && !c.served() && !late && !c.socket.hungUp:
			// A timer in real time may still move it.
			awaitBell(c.shared, atomic.LoadUint32(&c.shared.Bell), longestPause)
		case c.served():
			// It may be watching the client in a way that the runtime cannot see.
			return turnWaits
		default:
			return turnUnread
		}
	}
}

func (c *conversation) replied() bool { return atomic.LoadUint32(&c.shared.Live.Replied) != 0 }

// reader returns the index of the task that last read from the client, or -1 if
// there is none or it has ended. It is stuck unless it waits for I/O, or a thread
// or process that was started for this client waits for a second connection.
func (c *conversation) reader(r rest) (index int, stuck bool) {
	delegated := slices.ContainsFunc(r.tasks, func(t task) bool {
		return t.waitsFor(contract.WaitPeer) && !slices.ContainsFunc(c.elders, func(elder task) bool { return elder.index == t.index })
	})
	for _, t := range r.tasks {
		if t.index == int(c.shared.Live.Reader)-1 {
			return t.index, !t.waitsFor(contract.WaitIO) && !delegated
		}
	}
	return -1, false
}
