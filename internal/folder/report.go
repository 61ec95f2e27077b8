package folder

import (
	"fmt"
	"strings"
	"time"

	"statewalk/internal/text"
	"statewalk/schemas"
)

// maxShownMessage keeps a report readable. The input's file has every byte.
const maxShownMessage = 200

// A report describes a finding, with the session in which it was found.
type report struct {
	finding *schemas.Finding
	found   time.Time
	// input is the absolute path of the finding's input.
	input    string
	campaign *schemas.Campaign
	ready    *schemas.Ready
}

func (r report) render() []byte {
	f := r.finding
	out := fmt.Appendf(nil, "%s\n\n", shown(f.Title))
	out = fmt.Appendf(out, "Outcome:    %s\n", r.outcome())
	out = fmt.Appendf(out, "Found:      %s, in execution %s\n", r.found.UTC().Format(time.RFC3339), f.Execution)
	out = fmt.Appendf(out, "Reproduced: %d of %d reruns\n", f.Reproduced, f.Reruns)
	out = fmt.Appendf(out, "\nTo replay it:\n  %s\n", r.command())
	if len(f.Stack) > 0 {
		out = append(out, "\nStack:\n"...)
	}
	for i, frame := range f.Stack {
		out = fmt.Appendf(out, "  #%d %s\n", i, shown(frame.String()))
	}
	out = append(out, "\nMessages:\n"...)
	for i, message := range f.Input {
		out = fmt.Appendf(out, "  %d. %s", i+1, text.Escape(message[:min(len(message), maxShownMessage)]))
		if len(message) > maxShownMessage {
			out = fmt.Appendf(out, "... (%d bytes in all)", len(message))
		}
		out = append(out, '\n')
	}
	if len(f.Output) > 0 {
		out = append(out, "\nThe end of the server's output:\n"...)
	}
	// Indented, so that the server cannot forge a section of the report.
	for line := range strings.Lines(text.EscapeLines(f.Output)) {
		out = fmt.Appendf(out, "  | %s\n", strings.TrimSuffix(line, "\n"))
	}
	return out
}

func (r report) outcome() string {
	outcome := shown(string(r.finding.Outcome))
	switch {
	case r.finding.Outcome == schemas.OutcomeHang:
		return fmt.Sprintf("%s, with a time-out of %v", outcome, r.ready.Timeout)
	case r.finding.Signal != 0:
		return fmt.Sprintf("%s, signal %d", outcome, r.finding.Signal)
	}
	return outcome
}

func (r report) command() string {
	args := []string{"statewalk", "run"}
	if len(r.campaign.CommandLine) > 0 {
		args[0] = r.campaign.CommandLine[0]
	}
	if r.ready.Address != "" {
		args = append(args, "-N", r.ready.Address)
	}
	args = append(args, r.campaign.RunFlags...)
	run := text.ShellQuote(append(append(args, r.input, "--"), r.campaign.Command...)...)
	if r.campaign.Dir == "" {
		return run
	}
	return text.ShellQuote("cd", r.campaign.Dir) + " && " + run
}
