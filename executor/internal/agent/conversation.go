package agent

import (
	"slices"
	"sync/atomic"
	"time"

	"statewalk/executor/internal/capture"
	"statewalk/runtime/contract"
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
	// turnExited means that the server has ended, and takes no further client.
	turnExited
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
	// seconds are the connections to the ports that the server opened.
	seconds []*socket
	// rest is where the last turn ended.
	rest rest
}

func (c *conversation) play(order *Order) (*Result, error) {
	result := &Result{Outcome: schemas.OutcomeOK}
	if order.Stepwise {
		c.socket.room = MaxStepwiseReply
	}
	end := c.deliver(order, result)
	switch end {
	case turnClosed:
		// It may have closed only its own side.
		result.Ending, end = EndClosed, c.farewell()
	case turnUnread:
		result.Ending = EndBlocked
	case turnWaits:
		end = c.farewell()
	}
	if end != turnCrashed && end != turnHung {
		if order.Exits && c.wentDown(order.Address) {
			end = turnExited
		} else if order.Leaks {
			end = c.checkLeaks()
		}
	}
	for bit, name := range contract.Calls() {
		if order.Replies && c.shared.Live.Calls>>bit&1 != 0 {
			result.Calls = append(result.Calls, name)
		}
	}
	if order.Stepwise && end == turnCrashed {
		c.ask(Turn{Delivered: result.Delivered, PID: int(c.shared.Crash.PID), Last: true, Crashed: true})
	}
	return result, c.judge(end, result)
}

// deliver sends one message after another, for as long as the server waits for more.
func (c *conversation) deliver(order *Order, result *Result) turnEnd {
	var recorder *capture.Recorder
	if order.Trace {
		recorder = c.library.NewRecorder()
		defer func() { result.Trace = recorder.Finish() }()
	}
	var message []byte
	for count := 0; ; count++ {
		start, before := time.Now(), atomic.LoadUint64(&c.shared.Live.Received)
		if count > 0 {
			c.compareDuring(count-1, order.Compare)
			c.send(message)
		}
		end := c.turn()
		result.Comparisons = c.takeComparisons(result.Comparisons, count-1, message)
		result.Slowest = max(result.Slowest, time.Since(start))
		if end == turnUnread && count > 0 && atomic.LoadUint64(&c.shared.Live.Received) == before {
			return end
		}
		result.Delivered = count
		if recorder != nil {
			recorder.Record(count, end == turnWaits)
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
			message = c.ask(Turn{Delivered: count, Reply: parts, PID: int(c.shared.Live.Serving), Last: end != turnWaits})
			more = len(message) > 0
		} else if more {
			message = order.Input[count]
		}
		if !more || end != turnWaits {
			return end
		}
	}
}

// hasRead reports whether the server has taken a message. One whose I/O bypasses libc shows that
// by a reply, by closing with nothing left unread, or by waiting for more.
func (c *conversation) hasRead(reply []byte) bool {
	return c.shared.Live.Received > 0 || !c.socket.reset && (len(reply) > 0 || c.socket.closed || c.mayAwaitInput(c.rest))
}

func (c *conversation) send(message []byte) {
	atomic.StoreUint32(&c.shared.Live.Replied, 0)
	c.earlier, _ = c.census()
	c.socket.send(message)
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
	if !c.socket.framed && c.socket.received < atomic.LoadUint64(&c.shared.Live.Sent) {
		c.socket.acknowledge()
		drained += c.socket.drain()
	}
	return c.socket.flush() || drained+c.drainSeconds() >= floodSize
}

// turn waits until the server is done with what it was last sent.
func (c *conversation) turn() turnEnd {
	deadline := time.Now().Add(c.timeout)
	var short rounds
	detours := 0
	for {
		r, verdict := c.settle(deadline, c.served, func() { c.exchange() })
		c.rest = r
		switch {
		case verdict == crashed:
			return turnCrashed
		case verdict == timedOut:
			return turnHung
		case c.exchange() || c.visitOpened():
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
		case timed && !late && (stuck || detours < contract.MaxDetours && !c.socket.hungUp):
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
