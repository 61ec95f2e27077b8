package bug

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"statewalk/schemas"
)

var (
	// wrappers stand in for libc's string and memory functions, and do as their caller says.
	wrappers = regexp.MustCompile(`(?i)(mem(cpy|move|set|cmp|dup|chr)|str[nl]?(cpy|cat|dup|len|cmp|casecmp|chr)|printf|alloc)[0-9_]*$|` +
		`^(x|safe_?)free$|^operator (new|delete)`)
	// reporters end the program on behalf of a caller that has found something wrong.
	reporters = regexp.MustCompile(`(?i)assert|abort|fatal|panic|unreachable|invariant|terminate|give_?up|^(bug|crash|trap)(_?on)?$|` +
		`(^|_)(die|bail|oops|fail|failed|failure)(_|$)|(^|_)(check|require|ensure|verify|expect|must|error|err|exit)(_?(that|true|ok|if))?_*$`)
)

// blame returns the first frame from own on that is no helper, which different bugs may share.
func blame(stack []schemas.Frame, own int, c class) int {
	at := own
	for ; at+1 < len(stack) && stack[at+1].Module == stack[at].Module && stack[at+1].Function != ""; at++ {
		name := stack[at].Function
		name = name[strings.LastIndex(name, ":")+1:]
		accessor := at == own && inHeader(stack[at]) && !inHeader(stack[at+1])
		if !accessor && !wrappers.MatchString(name) && (c != classAbort && c != classExit || !reporters.MatchString(name)) {
			break
		}
	}
	return at
}

func inHeader(frame schemas.Frame) bool { return strings.HasSuffix(frame.File, ".h") }

// cycle returns, in order of name, a frame for each function of a recursion that goes on beyond the stack's end.
func cycle(stack []schemas.Frame, own int) (frames []int) {
	const leastDepth, leastTurns = 32, 3
	turns := map[string]int{}
	for i := own; i < len(stack); i++ {
		turns[Function(stack[i])]++
		if turns[Function(stack[i])] == leastTurns {
			frames = append(frames, i)
		}
	}
	if len(stack) < leastDepth || turns[Function(stack[len(stack)-1])] < leastTurns {
		return nil
	}
	// A library's functions, such as qsort, may take part in any recursion.
	frames = slices.DeleteFunc(frames, func(i int) bool { return stack[i].Module != stack[own].Module })
	slices.SortFunc(frames, func(a, b int) int { return strings.Compare(Function(stack[a]), Function(stack[b])) })
	return frames
}

// host returns the frame of the function into which the frame at is inlined, or at itself.
func host(stack []schemas.Frame, at int) int {
	for at+1 < len(stack) && stack[at+1].Module == stack[at].Module && stack[at+1].Offset == stack[at].Offset &&
		stack[at+1].Function != stack[at].Function {
		at++
	}
	return at
}

// Function is the frame's function, or its address if that has no name.
func Function(frame schemas.Frame) string {
	if frame.Function == "" {
		return fmt.Sprintf("%s+%#x", frame.Module, frame.Offset)
	}
	return frame.Function
}

func place(frame schemas.Frame) string {
	if frame.File == "" {
		return Function(frame)
	}
	return fmt.Sprintf("%s (%s:%d)", Function(frame), filepath.Base(frame.File), frame.Line)
}

func calls(stack []schemas.Frame, function string) bool {
	return slices.ContainsFunc(stack, func(frame schemas.Frame) bool { return Function(frame) == function })
}
