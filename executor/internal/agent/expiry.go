package agent

import (
	"slices"
	"sync/atomic"
	"time"

	"statewalk/runtime/contract"
)

// Time passes for the server only when the agent ends one of its timed waits.
func expirable(t task) bool {
	return t.timed() && t.Timeout <= int64(contract.ShortWait*time.Millisecond)
}

// progress changes when the server does anything that it has not done before.
type progress struct {
	edges          int
	received, sent uint64
}

func (c *conversation) progress() progress {
	c.coverage = appendCoverage(c.coverage[:0], c.counts)
	return progress{len(c.coverage), atomic.LoadUint64(&c.shared.Live.Received), c.socket.received}
}

// rounds lets the short waits of one turn run out, one at a time, for as long as that leads anywhere.
type rounds struct {
	// due holds the tasks that are left in this round.
	due         []int
	count, idle int
	last        progress
}

// next returns the task whose wait should end now, if any.
func (o *rounds) next(c *conversation, r rest) (task, bool) {
	for len(o.due) > 0 || o.begin(c, r) {
		index := o.due[0]
		o.due = o.due[1:]
		if t, found := r.earliest(func(t task) bool { return t.index == index }); found {
			return t, true
		}
	}
	return task{}, false
}

// begin starts another round, if one is worth it.
func (o *rounds) begin(c *conversation, r rest) bool {
	due := c.dueTasks(r)
	if len(due) == 0 || o.count == contract.MaxRounds {
		return false
	}
	o.idle++
	if now := c.progress(); now != o.last || o.count == 0 {
		o.last, o.idle = now, 0
	}
	if o.idle >= contract.SilentRounds || o.idle > 0 && c.replied() {
		o.count = contract.MaxRounds
		return false
	}
	o.count, o.due = o.count+1, due
	return true
}

// dueTasks lists the tasks whose wait may stand between the message and the end of the work on it.
func (c *conversation) dueTasks(r rest) []int {
	var due []int
	for _, t := range r.tasks {
		sleeps := t.waitsFor(contract.WaitSleep)
		polls := sleeps && t.waitsFor(contract.WaitClient|contract.WaitListener)
		// A thread that was started for this message is at work on it until there is a reply, and may be a watchdog after that.
		fresh := c.earlier != nil && !slices.ContainsFunc(c.earlier, func(other task) bool { return other.TID == t.TID })
		works := expirable(t) || sleeps && (fresh || c.napped[t.index])
		if t.timed() && (expirable(t) && sleeps || works && !c.replied() || polls && !c.served()) {
			due = append(due, t.index)
			c.napped[t.index] = c.napped[t.index] || expirable(t)
		}
	}
	return due
}

// expire ends a task's timed wait, or sits it out if sleeps are real.
func (s *server) expire(t task, deadline time.Time) {
	if s.skipsSleeps() {
		s.order(t, contract.OrderExpire)
		return
	}
	activity := atomic.LoadUint32(&s.shared.Live.Activity)
	for atomic.LoadUint32(&s.shared.Live.Activity) == activity && time.Now().Before(deadline) {
		awaitBell(s.shared, atomic.LoadUint32(&s.shared.Bell), longestPause)
	}
}
