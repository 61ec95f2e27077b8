package folder

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"statewalk/internal/text"
	"statewalk/schemas"
)

// maxShownMessage keeps a report readable. The input's file has every byte.
const maxShownMessage = 200

// report returns report.txt. dir is the absolute path of the campaign's folder.
func (s Saved) report(dir string) []byte {
	out := fmt.Appendf(nil, "%s\n\n", shown(s.Title))
	out = fmt.Appendf(out, "ID:         %s\n", shown(s.Signature))
	out = fmt.Appendf(out, "Outcome:    %s\n", s.outcome())
	out = fmt.Appendf(out, "Found:      %s, in execution %s\n", s.Bug.Found.UTC().Format(time.RFC3339), s.Execution)
	out = fmt.Appendf(out, "Reproduced: %d of %d reruns\n", s.Reproduced, s.Reruns)
	if s.Verdict != "" {
		out = fmt.Appendf(out, "Rechecked:  %s, on the build %s\n", shown(string(s.Verdict)), shown(s.Build))
	}
	out = fmt.Appendf(out, "Input:      %s\n", s.sizes())
	out = fmt.Appendf(out, "States:     %s", s.states())
	out = fmt.Appendf(out, "Folder:     %s\n", shown(filepath.Join(dir, s.Folder)))
	input := filepath.Join(dir, s.Folder, inputName)
	out = fmt.Appendf(out, "\nTo replay it:\n  %s\n", s.Command(input))
	out = fmt.Appendf(out, "\nTo debug it:\n  %s\n", s.command("run", "--gdb", input))
	if !s.Minimal && s.Rounds > 0 {
		out = fmt.Appendf(out, "\nTo minimise it further:\n  %s\n", s.command("minimize", input, "-o", "smaller.raw"))
	}
	if len(s.Stack) > 0 {
		out = appendStack(out, "Stack", s.Stack)
	}
	for _, stack := range s.Threads {
		out = appendStack(out, "Another thread", stack)
	}
	out = append(out, "\nMessages:\n"...)
	for i, message := range s.Input {
		out = fmt.Appendf(out, "  %d. %s", i+1, text.Escape(message[:min(len(message), maxShownMessage)]))
		if len(message) > maxShownMessage {
			out = fmt.Appendf(out, "... (%d bytes in all)", len(message))
		}
		out = append(out, '\n')
	}
	if len(s.Output) > 0 {
		out = append(out, "\nThe end of the server's output:\n"...)
	}
	// Indented, so that the server cannot forge a section of the report.
	for line := range strings.Lines(text.EscapeLines(s.Output)) {
		out = fmt.Appendf(out, "  | %s\n", strings.TrimSuffix(line, "\n"))
	}
	return out
}

func appendStack(out []byte, title string, stack []schemas.Frame) []byte {
	out = fmt.Appendf(out, "\n%s:\n", title)
	for i, frame := range stack {
		out = fmt.Appendf(out, "  #%d %s\n", i, shown(frame.String()))
	}
	return out
}

func (s Saved) outcome() string {
	outcome := shown(s.Label())
	switch {
	case s.Outcome == schemas.OutcomeHang:
		outcome += fmt.Sprintf(", with a time-out of %v, and with a longer one", s.Ready.Timeout)
	case s.Signal != 0:
		outcome += fmt.Sprintf(", signal %d", s.Signal)
	}
	if s.Unzeroed {
		outcome += "; only if new memory holds garbage, so the server reads memory that it has not initialised"
	}
	if !s.Schedule.IsZero() {
		outcome += "; it depends on the order of threads, which --schedule " + s.Schedule.String() + " sets"
	}
	return outcome
}

func (s Saved) sizes() string {
	size := func(input schemas.Input) string {
		return fmt.Sprintf("messages: %d, bytes: %d", len(input), input.Size())
	}
	switch {
	case s.Rounds == 0:
		return size(s.Input) + "; not minimised yet"
	case s.Minimal:
		return size(s.Input) + "; minimal (as found, " + size(s.Bug.First.Input) + ")"
	}
	return size(s.Input) + "; may not be minimal (as found, " + size(s.Bug.First.Input) + ")"
}

func (s Saved) states() []byte {
	if len(s.path.States) == 0 {
		return []byte("not known yet\n")
	}
	steps := make([]string, len(s.path.States))
	for i, state := range s.path.States {
		steps[i] = fmt.Sprint(state)
	}
	return []byte(strings.Join(steps, " -> ") + "\n")
}

// conversation has each message as it went out, its reply and the state after it.
func (s Saved) conversation() (out []byte) {
	if len(s.Replies) > 0 {
		out = text.AppendReply(out, s.Replies[0])
	}
	for i, message := range s.Input {
		if i < len(s.Sent) {
			message = s.Sent[i]
		}
		out = text.AppendMessage(out, message)
		if i+1 < len(s.Replies) {
			out = text.AppendReply(out, s.Replies[i+1])
		}
		if i+1 < len(s.path.States) {
			out = fmt.Appendf(out, "    state %d\n", s.path.States[i+1])
		}
	}
	return fmt.Appendf(out, "%s: %s\n", shown(s.Label()), shown(s.Title))
}
