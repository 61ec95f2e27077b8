package agent

import (
	"slices"

	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// wentDown reports whether a task that waited for clients has ended, and none waits for the next. That
// a process still holds the socket says nothing: a logger inherits it, and a master need not replace its worker.
func (c *conversation) wentDown(address Address) bool {
	var forClients uint32 = contract.WaitListener
	if c.socket.udp {
		forClients |= contract.WaitClient
	}
	if address.Transport == Stdin || c.rest.waitsFor(forClients) {
		return false
	}
	return c.rest.empty() || slices.ContainsFunc(c.preexisting, func(elder task) bool {
		// A template's copy is the only elder.
		waited := c.template != nil || elder.waitsFor(forClients)
		return waited && !c.rest.has(elder.sameSlot)
	})
}

func (c *conversation) reportExit(result *Result) {
	result.Outcome, result.Cause = schemas.OutcomeCrash, CauseExit
	result.Stack, result.OwnFrame = c.library.ExitStack()
	if c.status != nil && c.status.Signaled() {
		result.Signal = int(c.status.Signal())
	}
}
