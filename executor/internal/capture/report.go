package capture

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"statewalk/schemas"
)

// reportedFrame matches a line of a sanitizer's stack that is not symbolised: its number, and its address.
var reportedFrame = regexp.MustCompile(`(?m)^( +#\d+) 0x([0-9a-f]+) +\(.*\+0x[0-9a-f]+\).*$`)

// anyFrame also matches one that is, as after an exec that lost the sanitizer's options.
var anyFrame = regexp.MustCompile(`(?m)^( +#\d+) 0x([0-9a-f]+) `)

// Symbolise names the frames in a sanitizer's reports. The sanitizer's own symboliser would take far longer.
func (l *Library) Symbolise(output []byte) []byte {
	if !bytes.Contains(output, []byte(" #0 0x")) {
		return output
	}
	modules := l.modules()
	return reportedFrame.ReplaceAllFunc(output, func(line []byte) []byte {
		fields := reportedFrame.FindSubmatch(line)
		pc, _ := strconv.ParseUint(string(fields[2]), 16, 64)
		m := moduleAt(modules, pc)
		if m == nil {
			return line
		}
		var lines [][]byte
		for _, frame := range l.frames(m, pc-m.Bias) {
			lines = append(lines, fmt.Appendf(nil, "%s %s", fields[1], frame))
		}
		return bytes.Join(lines, []byte("\n"))
	})
}

// LeakStack is CrashStack for the allocation of the first leak in a report, which is the largest.
func (l *Library) LeakStack(output []byte) (stack []schemas.Frame, own int) {
	_, leak, found := bytes.Cut(output, []byte("Direct leak of"))
	if !found {
		_, leak, _ = bytes.Cut(output, []byte("Indirect leak of"))
	}
	leak, _, _ = bytes.Cut(leak, []byte("\n\n"))
	var calls []uint64
	for _, fields := range anyFrame.FindAllSubmatch(leak, -1) {
		pc, _ := strconv.ParseUint(string(fields[2]), 16, 64)
		calls = append(calls, pc)
	}
	// A sanitizer that symbolises repeats the address for each inlined call.
	return l.stack(slices.Compact(calls), 0)
}
