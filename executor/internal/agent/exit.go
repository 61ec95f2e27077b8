package agent

import (
	"os"
	"slices"

	"statewalk/internal/contract"
	"statewalk/schemas"
)

// wentDown reports whether a process from before the client has ended, and none is left that listens at the address.
func (c *conversation) wentDown(address Address) bool {
	// A signal, or a system call that bypasses libc, leaves no record.
	ended := c.shared.Exit.State != contract.CrashNone || c.rest.empty()
	if !ended || address.Transport == Stdin {
		return false
	}
	root := os.Getpid()
	if c.template != nil {
		root = c.template.thread.PID
	}
	return c.rest.empty() || !slices.ContainsFunc(c.listening(root), func(a Address) bool {
		return a.Path == address.Path && a.Transport == address.Transport && a.At.Port() == address.At.Port()
	})
}

func (c *conversation) judgeExit(result *Result) {
	result.Outcome, result.Cause = schemas.OutcomeCrash, CauseExit
	result.Stack, result.OwnFrame = c.library.ExitStack()
	if c.status != nil && c.status.Signaled() {
		result.Signal = int(c.status.Signal())
	}
}
