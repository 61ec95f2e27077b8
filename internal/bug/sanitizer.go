package bug

import (
	"bytes"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"

	"statewalk/schemas"
)

// The sanitizers, as -fsanitize names them.
const (
	SanitizerAddress   = "address"
	SanitizerUndefined = "undefined"
	SanitizerLeak      = "leak"
)

// Sanitizer names the one that reported the finding, or is empty if none did.
func Sanitizer(f *schemas.Finding) string {
	switch {
	case f.Sanitizer != "":
		return f.Sanitizer
	case f.Fault == FaultLeak:
		return SanitizerLeak
	case f.Outcome != schemas.OutcomeCrash || unix.Signal(f.Signal) != unix.SIGABRT:
		return ""
	case bytes.Contains(f.Output, []byte("AddressSanitizer: ")):
		return SanitizerAddress
	case bytes.Contains(f.Output, []byte("runtime error: ")):
		return SanitizerUndefined
	}
	return ""
}

var (
	written = regexp.MustCompile(`(?m)^WRITE of size`)
	// The groups are the function that has the frame, and the variable's end, its line and the offset of the access.
	overrunVariable = regexp.MustCompile(`in frame\n(?: +#\d+ (.*) \S+:\d+ \(.*\n)+(?s:.*?)\[\d+, (\d+)\) '.*' \(line (\d+)\) <== Memory access at offset (\d+)`)
	overrunBlock    = regexp.MustCompile(`located 0 bytes (?:to the right of|after) .*\nallocated by thread .*\n((?: +#\d+ .*\n)+)`)
	namedFrame      = regexp.MustCompile(`#\d+ (.*) \S+:\d+ \(`)
	freedBy         = regexp.MustCompile(`freed by thread .*\n((?: +#\d+ .*\n)+)`)
	// sourceFrame leaves out the folder and the address, which differ between builds.
	sourceFrame = regexp.MustCompile(`([^/ ]+:\d+) \(`)
)

// overranCallersBuffer reports whether, by a sanitizer's report, the frame own wrote just past
// the end of a buffer that its caller made. Each such caller has a bug of its own.
func overranCallersBuffer(output []byte, stack []schemas.Frame, own int) bool {
	if own+1 >= len(stack) || !written.Match(output) {
		return false
	}
	if variable := overrunVariable.FindSubmatch(output); variable != nil {
		line, _ := strconv.Atoi(string(variable[3]))
		return string(variable[2]) == string(variable[4]) && declaring(stack, own, string(variable[1]), line) == own+1
	}
	if block := overrunBlock.FindSubmatch(output); block != nil {
		for _, frame := range namedFrame.FindAllSubmatch(block[1], -1) {
			if name := string(frame[1]); !wrappers.MatchString(name) {
				return name == stack[own+1].Function
			}
		}
	}
	return false
}

// declaring returns, of a function and those inlined into it, the frame that is nearest below a variable's line, or -1.
func declaring(stack []schemas.Frame, own int, function string, line int) int {
	nearest := -1
	for at := own; at < len(stack); at++ {
		if stack[host(stack, at)].Function == function && stack[at].Line >= line && (nearest < 0 || stack[at].Line < stack[nearest].Line) {
			nearest = at
		}
	}
	return nearest
}

// freeing returns the source lines of the calls that freed the block in a sanitizer's report.
// It takes many, since the innermost are those through which everything is freed.
func freeing(output []byte) (lines []string) {
	const depth = 12
	if stack := freedBy.FindSubmatch(output); stack != nil {
		for _, frame := range sourceFrame.FindAllSubmatch(stack[1], depth) {
			lines = append(lines, string(frame[1]))
		}
	}
	return lines
}
