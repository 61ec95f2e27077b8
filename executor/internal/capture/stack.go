package capture

import (
	"slices"
	"strings"

	"statewalk/internal/contract"
	"statewalk/schemas"
)

// CrashStack names the frames of the recorded crash, and returns them with the
// index of the first that is the server's own code, or 0 if there is none.
func (l *Library) CrashStack() (stack []schemas.Frame, own int) {
	crash, modules := &l.shared.Crash, l.modules()
	own = -1
	add := func(pc uint64) {
		m := moduleAt(modules, pc)
		if m == nil {
			return
		}
		frames := []schemas.Frame{{Offset: pc - m.Bias}}
		if f := l.file(m); f.symbols != nil {
			frames = f.symbols.Frames(pc - m.Bias)
		}
		for _, frame := range frames {
			frame.Module = m.Name
			if own < 0 && m.key != 0 && !isPlumbing(frame) {
				own = len(stack)
			}
			stack = append(stack, frame)
		}
	}
	for _, pc := range crash.Stack[:min(crash.Depth, contract.MaxFrames)] {
		add(pc)
	}
	// After a wild jump, the last block that ran is all there is.
	if own < 0 {
		add(crash.Site - 1)
	}
	return stack, max(own, 0)
}

// isPlumbing recognises code that lies in the server's module but is not the
// server's: a static sanitizer, and the inline wrappers of _FORTIFY_SOURCE.
func isPlumbing(frame schemas.Frame) bool {
	prefixes := []string{"__asan", "__ubsan", "__sanitizer", "__interceptor_", "___interceptor_", "__lsan"}
	if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(frame.Function, p) }) {
		return true
	}
	return strings.Contains(frame.File, "/bits/") && strings.HasPrefix(frame.File, "/usr/include/") ||
		strings.Contains(frame.File, "compiler-rt/") || strings.Contains(frame.File, "libsanitizer/")
}
