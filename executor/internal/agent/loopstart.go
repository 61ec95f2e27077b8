package agent

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"statewalk/executor/internal/capture"
	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// openLoop forks the server, and takes it through the prefix over the socket. So what a server does once for each
// client, such as forking or starting a thread, is done once for the whole loop. The task that waits for the next
// message then becomes the loop. If that point is unfit, as with a second connection open, it starts at an earlier message.
func (s *server) openLoop(opening *Opening) (*Opened, error) {
	order := &Order{Address: opening.Address, Reset: schemas.ResetFork, Timeout: opening.Timeout, Exits: opening.Exits, Unzeroed: opening.Unzeroed}
	for prefix := opening.Prefix; ; {
		order.Trace, order.recordsOnly = capture.NeedsSnapshot(opening.Places), len(prefix) > 0
		c, noFork, err := s.begin(order)
		if err != nil {
			return nil, err
		}
		if s.template == nil {
			s.stop()
			c.close()
			return &Opened{Refusal: noFork}, nil
		}
		position, refusal := c.sendPrefix(prefix)
		if position == len(prefix) {
			refusal, err = c.becomeLoop(opening)
			if refusal == "" && err == nil {
				return &Opened{Position: position}, nil
			}
			position = min(position-1, 0)
		}
		if spoiled := s.endCopy(c); err != nil || position < 0 {
			return &Opened{Refusal: cmp.Or(spoiled, "the server "+refusal)}, err
		}
		prefix = prefix[:position]
	}
}

// sendPrefix returns the last position at which a loop could start, or -1, and why none can after that.
func (c *conversation) sendPrefix(prefix schemas.Input) (position int, refusal string) {
	live := &c.shared.Live
	position = -1
	for count := 0; count <= len(prefix); count++ {
		atomic.StoreUint32(&live.RecordsOnly, flag(count < len(prefix)))
		if count > 0 {
			c.send(prefix[count-1])
		}
		if c.playTurn() != contract.Waiting {
			return position, "does not wait for a first message"
		}
		c.socket.takeReply()
		_, refusal = c.loopPoint()
		if refusal == "" {
			position = count
		}
	}
	return position, refusal
}

// loopPoint returns the task that would be the loop, or says what the quiescent server does that a loop would miss.
func (c *conversation) loopPoint() (t task, refusal string) {
	waiting := slices.DeleteFunc(slices.Clone(c.blocked.tasks), func(t task) bool { return !t.waitsFor(contract.WaitClient) })
	switch {
	case len(c.blocked.unseen) > 0 || len(waiting) == 0 || c.shared.Live.Untracked != 0:
		return t, "waits in a call that the interposers do not see"
	case len(waiting) > 1:
		return t, "has several threads or processes that wait for the client"
	case !c.served():
		return t, "leaves a part of a message unread"
	case slices.ContainsFunc(c.dataConns, func(conn *socket) bool { return !conn.closed }):
		return t, "has a second connection open"
	case c.blocked.has(func(other task) bool { return other.index != waiting[0].index && other.short() }):
		return t, "has another thread that keeps waking up"
	case c.blocked.has(func(other task) bool { return other.PID == waiting[0].PID && other.waitsFor(contract.WaitJoin) }):
		return t, "has a thread that takes over when the client's ends"
	}
	return waiting[0], ""
}

// freeze stops for good the tasks other than t, and reports whether they all obeyed.
// It also waits until t is asleep, since an order that came just before would not wake it.
func (c *conversation) freeze(t task) bool {
	loop := &c.shared.Loop
	others := slices.DeleteFunc(slices.Clone(c.blocked.tasks), t.sameSlot)
	loop.Helpers = flag(len(c.config.Helpers) > 0)
	loop.Alone = flag(len(others) == 0 && loop.Helpers == 0)
	loop.Sleepers = flag(slices.ContainsFunc(others, func(other task) bool {
		return other.PID == t.PID && !other.waitsFor(contract.WaitIO|contract.WaitSleep|contract.WaitEnd)
	}))
	for _, other := range others {
		c.order(other, contract.OrderFreeze)
	}
	busy := func(other task) bool { return c.procfs.State(other.thread()) == procfs.Busy }
	return c.await(unwindTime, shortestPause, func() bool {
		return int(atomic.LoadUint32(&c.shared.Live.Frozen)) >= len(others) && !c.blocked.has(busy)
	})
}

// listRegions tells the loop which memory it has to restore, and reports whether there was room for the list.
func (c *conversation) listRegions(t task) bool {
	loop := &c.shared.Loop
	regions := loop.Regions[:0]
	for _, m := range procfs.Maps(t.thread()) {
		region := contract.Region{Start: m.Start, End: m.End}
		switch {
		case strings.HasPrefix(m.Access, "---") && m.Inode == 0:
			region.Traits = contract.TraitReserved
		case !strings.Contains(m.Access, "w") || m.Name == "/memfd:"+sharedName:
			continue
		case m.Name == "[stack]":
			region.Traits = contract.TraitStack
		}
		if strings.Contains(m.Access, "x") {
			region.Traits |= contract.TraitExecutable
		}
		switch {
		case m.Shared():
			region.Traits |= contract.TraitShared
		case m.Inode != 0:
			region.Traits |= contract.TraitFile
		default:
			region.Traits |= contract.TraitAnonymous
		}
		regions = append(regions, region)
	}
	loop.RegionCount = uint32(len(regions))
	return len(regions) > 0 && len(regions) <= contract.MaxRegions
}

// becomeLoop stops all other tasks, and turns the one that waits for the client into the loop.
func (c *conversation) becomeLoop(opening *Opening) (refusal string, err error) {
	shared := &c.shared.Loop
	t, _ := c.loopPoint()
	shared.WatchCount = uint32(copy(shared.Watches[:], c.library.Watches(opening.Places)))
	shared.Facts = c.observeThread(t) & (contract.New | contract.Periodic | contract.Preexisting)
	shared.Memory = c.config.MemoryLimit / 2
	known := shared.Known[:len(c.counts)]
	clear(known[copy(known, opening.Known):])
	clear(shared.Seen[copy(shared.Seen[:], opening.Seen):])
	if !c.freeze(t) {
		return "has a thread that does not stop when it is told to", nil
	}
	if !c.listRegions(t) {
		return "has too many mappings", nil
	}
	l := &loop{conversation: c, task: t, files: c.template.files, hangs: opening.Hangs, caught: map[uint32]int{}}
	if c.box != nil && !c.box.Unchanged() {
		l.files, err = c.box.Mark()
		if err != nil {
			return "", err
		}
	}
	atomic.StoreUint32(&shared.State, contract.LoopBusy)
	c.order(t, contract.OrderLoop)
	if c.socket.udp {
		// This shows the loop which socket the client's datagrams arrive on, and from where.
		c.socket.send([]byte{0})
	}
	c.await(templateTime, longestPause, func() bool { return l.yielded() || l.gone() })
	if !l.yielded() {
		return "did not live to run an input in place", nil
	}
	if shared.State != contract.LoopIdle {
		return l.reason(), nil
	}
	c.loop = l
	return "", nil
}
