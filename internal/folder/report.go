package folder

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"statewalk/internal/bug"
	"statewalk/internal/text"
	"statewalk/internal/transcript"
	"statewalk/schemas"
)

// maxShownMessage keeps a report readable. The input's file has every byte.
const maxShownMessage = 200

// report takes the absolute path of the campaign's folder.
func (s Saved) report(dir string) []byte {
	out := fmt.Appendf(nil, "%s\n\n", shown(s.Title))
	out = fmt.Appendf(out, "ID:         %s\n", shown(s.Signature))
	out = fmt.Appendf(out, "Outcome:    %s\n", s.outcome())
	out = fmt.Appendf(out, "Found:      %s, in execution %s\n", s.found.UTC().Format(time.RFC3339), s.Execution)
	out = fmt.Appendf(out, "Reproduced: %d of %d reruns\n", s.Reproduced, s.Reruns)
	out = fmt.Appendf(out, "Input:      %s\n", s.sizes())
	out = fmt.Appendf(out, "States:     %s", s.states())
	out = fmt.Appendf(out, "Folder:     %s\n", shown(filepath.Join(dir, s.Folder)))
	input := text.ShellQuote(filepath.Join(dir, s.Smallest()))
	out = fmt.Appendf(out, "\nTo replay it:\n  %s\n", s.command("run", input))
	out = fmt.Appendf(out, "\nTo debug it:\n  %s\n", s.command("run", "--gdb "+input))
	if !s.Minimal && s.Rounds > 0 {
		out = fmt.Appendf(out, "\nTo minimise it further:\n  %s\n", s.command("minimize", input+" -o smaller.raw"))
	}
	if len(s.Stack) > 0 {
		out = append(out, "\nStack:\n"...)
	}
	for i, frame := range s.Stack {
		out = fmt.Appendf(out, "  #%d %s\n", i, shown(frame.String()))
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

func (s Saved) outcome() string {
	outcome := shown(string(s.Outcome))
	switch {
	case s.Outcome == schemas.OutcomeHang:
		outcome += fmt.Sprintf(", with a time-out of %v, and with a longer one", s.Ready.Timeout)
	case s.Signal != 0:
		outcome += fmt.Sprintf(", signal %d", s.Signal)
	}
	if s.Unzeroed {
		outcome += "; only if new heap memory holds garbage, so the server reads memory that it has not initialised"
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
		return size(s.Input) + "; minimal (as found, " + size(s.Original) + ")"
	}
	return size(s.Input) + "; may not be minimal (as found, " + size(s.Original) + ")"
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
		out = transcript.Reply(out, s.Replies[0])
	}
	for i, message := range s.Input {
		if i < len(s.Sent) {
			message = s.Sent[i]
		}
		if out = transcript.Message(out, message); i+1 < len(s.Replies) {
			out = transcript.Reply(out, s.Replies[i+1])
		}
		if i+1 < len(s.path.States) {
			out = fmt.Appendf(out, "    state %d\n", s.path.States[i+1])
		}
	}
	return fmt.Appendf(out, "%s: %s\n", shown(string(s.Outcome)), shown(s.Title))
}

// runFlags returns the flags that `statewalk run` needs to show the finding.
func (s Saved) runFlags() (flags []string) {
	if s.Ready.Address != "" {
		flags = append(flags, "-N", s.Ready.Address)
	}
	flags = append(flags, s.Campaign.RunFlags...)
	if s.Unzeroed && !slices.Contains(flags, "--unzeroed") {
		flags = append(flags, "--unzeroed")
	}
	if s.Fault == bug.FaultLeak && !slices.Contains(flags, "--leaks") {
		flags = append(flags, "--leaks")
	}
	return flags
}

// command takes statewalk's subcommand, and the last words before the server's, quoted for a shell.
func (s Saved) command(name, words string) string {
	args := []string{"statewalk", name, "--no-config"}
	if len(s.Campaign.CommandLine) > 0 {
		args[0] = s.Campaign.CommandLine[0]
	}
	run := text.ShellQuote(append(args, s.runFlags()...)...) + " " + words + " " + text.ShellQuote(slices.Concat([]string{"--"}, s.Campaign.Command)...)
	if s.Campaign.Dir == "" {
		return run
	}
	return text.ShellQuote("cd", s.Campaign.Dir) + " && " + run
}

// script finds the input beside itself, so that the finding's folder can be moved.
func (s Saved) script() []byte {
	command, shell := s.command("run", `"$@" "$here/`+inputName+`"`), "/bin/sh"
	if strings.Contains(command, "$'") {
		shell = "/usr/bin/env bash"
	}
	return fmt.Appendf(nil, `#!%s
# %s
# The exit status is 3 if it reproduces. Arguments go to statewalk run: --gdb runs the server under gdb.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit 1
%s
`, shell, shown(s.Title), command)
}
