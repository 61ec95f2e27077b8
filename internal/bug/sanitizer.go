package bug

import (
	"bytes"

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
