package agent

import (
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"statewalk/executor/internal/sandbox"
	"statewalk/runtime/contract"
)

// noteMisses tells the executor which paths the server did not get, where a person would want to know: as it
// starts, and in an execution that asks for advice. s is nil if the agent has not come as far as a server.
func (s *server) noteMisses(req *request, resp *response) {
	if s == nil || s.box == nil {
		return
	}
	failure := resp.StartError
	if failure != nil {
		resp.Misses = s.box.Mentioned(string(failure.Output))
	}
	misses := &s.shared.Misses
	count := misses.Count
	misses.Count = 0
	if failure == nil && req.Survey == nil && (req.Order == nil || !req.Order.Advise) {
		return
	}
	for i := count - min(count, contract.MaxMisses); i < count; i++ {
		noted := &misses.Items[i%contract.MaxMisses]
		path := unix.ByteSliceToString(noted.Path[:])
		if !filepath.IsAbs(path) {
			continue
		}
		switch miss, missed := s.box.Missed(path, noted.Writes != 0); {
		case noted.User != 0:
			// A server often tries what it may read, and seldom does well without a file that it would write.
			if failure != nil || miss.Writes {
				resp.Refusal = fmt.Sprintf("as user %d the server was refused %q, as it would be outside the sandbox; "+
					"if it needs that, let it in with chmod or chown", noted.User, path)
			}
		case unix.Errno(noted.Error) == unix.EROFS:
			if failure != nil {
				resp.Misses = append(resp.Misses, sandbox.Miss{Path: miss.Path, Writes: true, ReadOnly: true})
			}
		case missed:
			resp.Misses = append(resp.Misses, miss)
		}
	}
}

// advise turns a response's misses into advice. Only outside the sandbox can it be seen which of them the host has.
func (a *Agent) advise(resp *response) {
	if len(resp.Misses) == 0 && resp.Refusal == "" {
		return
	}
	advice := a.sandbox.Advise(resp.Misses)
	if resp.Refusal != "" {
		advice = append(advice, resp.Refusal)
	}
	switch {
	case resp.StartError != nil:
		resp.StartError.Advice = strings.Join(append(advice, resp.StartError.Advice), "\n  or: ")
	case resp.Survey != nil:
		resp.Survey.Notices = append(resp.Survey.Notices, advice...)
	case resp.Result != nil:
		resp.Result.Advice = advice
	}
}
