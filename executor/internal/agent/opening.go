package agent

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"statewalk/executor/internal/capture"
	"statewalk/executor/internal/procfs"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// openLoop starts a loop after the prefix, or after as much of it as leaves the server simple enough.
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
		position, refusal := c.lead(prefix)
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

// lead sends the prefix. It returns the last position at which a loop could start, or -1, and why none can after that.
func (c *conversation) lead(prefix schemas.Input) (position int, refusal string) {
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

// loopPoint returns the task that would be the loop, or says what the resting server does that a loop would miss.
func (c *conversation) loopPoint() (t task, refusal string) {
	waiting := slices.DeleteFunc(slices.Clone(c.rest.tasks), func(t task) bool { return !t.waitsFor(contract.WaitClient) })
	switch {
	case len(c.rest.unseen) > 0 || len(waiting) == 0 || c.shared.Live.Untracked != 0:
		return t, "waits in a call that the probes do not see"
	case len(waiting) > 1:
		return t, "has several threads or processes that wait for the client"
	case !c.served():
		return t, "leaves a part of a message unread"
	case slices.ContainsFunc(c.seconds, func(second *socket) bool { return !second.closed }):
		return t, "has a second connection open"
	case slices.ContainsFunc(c.rest.tasks, func(other task) bool { return other.index != waiting[0].index && other.short() }):
		return t, "has another thread that keeps waking up"
	case slices.ContainsFunc(c.rest.tasks, func(other task) bool { return other.PID == waiting[0].PID && other.waitsFor(contract.WaitJoin) }):
		return t, "has a thread that takes over when the client's ends"
	}
	return waiting[0], ""
}

// freeze stops for good the tasks other than t, and reports whether they all obeyed.
// It also waits until t is asleep, since an order that came just before would not wake it.
func (c *conversation) freeze(t task) bool {
	loop := &c.shared.Loop
	others := slices.DeleteFunc(slices.Clone(c.rest.tasks), func(other task) bool { return other.index == t.index })
	loop.Alone, loop.Helpers = flag(len(others) == 0 && len(c.config.Helpers) == 0), flag(len(c.config.Helpers) > 0)
	loop.Sleepers = flag(slices.ContainsFunc(others, func(other task) bool {
		return other.PID == t.PID && !other.waitsFor(contract.WaitIO|contract.WaitSleep|contract.WaitEnd)
	}))
	for _, other := range others {
		c.order(other, contract.OrderFreeze)
	}
	for deadline := time.Now().Add(unwindTime); time.Now().Before(deadline); {
		bell := atomic.LoadUint32(&c.shared.Bell)
		if int(atomic.LoadUint32(&c.shared.Live.Frozen)) >= len(others) &&
			!slices.ContainsFunc(c.rest.tasks, func(other task) bool { return c.procfs.State(other.thread()) == procfs.Busy }) {
			return true
		}
		awaitBell(c.shared, bell, hastyPause)
	}
	return false
}

// backing returns the trait that says where a mapping's contents come from.
func backing(m procfs.Mapping) uint32 {
	switch {
	case m.Shared():
		return contract.TraitShared
	case m.Inode != 0:
		return contract.TraitFile
	}
	return contract.TraitAnonymous
}

// listRegions reports whether there was room for them all.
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
		region.Traits |= backing(m)
		regions = append(regions, region)
	}
	loop.RegionCount = uint32(len(regions))
	return len(regions) > 0 && len(regions) <= contract.MaxRegions
}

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
		c.socket.send([]byte{0})
	}
	for deadline := time.Now().Add(templateTime); !l.await(longestPause); {
		if l.gone() || time.Now().After(deadline) {
			return "did not live to run an input in place", nil
		}
	}
	if shared.State != contract.LoopIdle {
		return l.reason(), nil
	}
	c.loop = l
	return "", nil
}
