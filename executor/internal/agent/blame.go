package agent

import (
	"fmt"

	"golang.org/x/sys/unix"

	"statewalk/runtime/contract"
)

// ownFault describes a recorded crash for which the server is not to blame.
func (s *server) ownFault() (problem, advice string) {
	if s.shared.Crash.Own == contract.OwnHidden {
		return "the program's link has hidden the probes from its libraries, as a version script does",
			"link it again, and give the script to `statewalk cc` itself, as -Wl,--version-script=FILE"
	}
	place := "its runtime"
	if stack, _ := s.library.CrashStack(); len(stack) > 0 && stack[0].Function != "" {
		place = "its runtime's " + stack[0].Function
	}
	signal := unix.SignalName(unix.Signal(s.shared.Crash.Signal))
	return fmt.Sprintf("statewalk itself crashed inside the server (%s in %s), which is no finding", signal, place),
		"report this as a bug of statewalk, unless a build with -fsanitize=address shows that the server writes to memory that is not its own"
}
