package capture

import (
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// ExitStack is CrashStack for the recorded exit.
func (l *Library) ExitStack() (stack []schemas.Frame, own int) {
	exit := &l.shared.Exit
	stack, own = l.stack(exit.Stack[:min(exit.Depth, contract.MaxFrames)], 0)
	if own >= len(stack) || stack[own].Function != "_start" {
		return stack, own
	}
	// main has returned, and from which line is no longer known.
	program := &l.modules()[0]
	if starts := l.file(program).symbols.FunctionsNamed("main"); len(starts) > 0 {
		frames := l.frames(program, starts[0])
		return frames[len(frames)-1:], 0
	}
	return stack, own
}
