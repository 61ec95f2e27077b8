// Package bug tells which crashes and hangs are one bug. Read bug.go first: [Identify] gives a finding its keys,
// and findings that share a key are one bug. A [Set] has each bug once.
//
// A key is a hash of the class of the fault and of a place:
//
//	bad access, arithmetic, abort     the innermost line of the server's own code
//	use after free, double free       that line, or the calls that freed the block
//	exit                              the line that calls exit, or main for all returns from it
//	leak                              the line that allocates
//	unbounded recursion               any function of the cycle
//	smashed stack                     the function whose frame is overwritten
//	hang, memory or process limit     the innermost function that is on the stack in every run
//
// The callers do not count, unless the line is in a helper that different bugs may share: then the bug is at the call.
// stack.go recognises helpers by name and place, and sanitizer.go a function that overruns its caller's buffer.
//
// A finding's ID is its first key. That hashes the function and the file's name, and has the line after a dash,
// so it is the same in every campaign on the same source, and its [Stem] outlasts edits.
//
// A stack shows where a bug strikes, and not where it is made. One bad length that faults on two lines is two bugs.
// Two endless loops in one function are one, and so are two callers of a helper that is not recognised.
package bug
