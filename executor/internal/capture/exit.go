package capture

import (
	"slices"

	"statewalk/internal/contract"
	"statewalk/schemas"
)

// ExitStack is CrashStack for the recorded exit.
func (l *Library) ExitStack() (stack []schemas.Frame, own int) {
	exit := &l.shared.Exit
	stack, own = l.stack(exit.Stack[:min(exit.Depth, contract.MaxFrames)], exit.Site)
	if own >= len(stack) || stack[own].Function != "_start" {
		return stack, own
	}
	// main has returned. The last block that ran says from where, unless it was a destructor's or an exit handler's.
	last, _ := l.stack(nil, exit.Site)
	if !slices.ContainsFunc(last, func(frame schemas.Frame) bool { return frame.Function == "main" }) {
		last = []schemas.Frame{{Module: schemas.MapProgram, Function: "main"}}
	}
	return last, 0
}
