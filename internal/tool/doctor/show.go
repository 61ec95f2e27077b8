package doctor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"statewalk/internal/text"
	"statewalk/schemas"
)

// WriteText puts the checks last, where they stay on the screen.
func (r *Report) WriteText(w io.Writer, withOutput bool) error {
	var out bytes.Buffer
	for _, seed := range r.Seeds {
		seed.Write(&out, seed.notes(), withOutput)
	}
	writeChecks(&out, "This machine", r.Machine)
	writeChecks(&out, "The server", r.Server)
	switch {
	case !r.Ready:
	case len(r.Server) == 0:
		fmt.Fprintln(&out, "The machine is ready. To try a server: statewalk doctor -i SEEDS -- SERVER ARGS")
	default:
		fmt.Fprintln(&out, "Nothing was found that stops fuzzing.")
	}
	_, err := out.WriteTo(w)
	return err
}

func (s *Seed) notes() map[int][]string {
	notes := map[int][]string{}
	for message, why := range s.Ignored {
		notes[message] = append(notes[message], "ignored: "+why.explain())
	}
	for _, message := range s.UnstableReplies {
		notes[message] = append(notes[message], "unstable: the reply differs between runs")
	}
	for _, message := range s.UnstableStates {
		notes[message] = append(notes[message], "unstable: the state differs between runs")
	}
	return notes
}

func writeChecks(out *bytes.Buffer, title string, checks []Check) {
	if len(checks) == 0 {
		return
	}
	fmt.Fprintln(out, title)
	for _, check := range checks {
		head, detail := fmt.Sprintf("  %-7s  %-12s  ", check.Verdict, check.Name), check.Detail
		if check.Advice != "" {
			detail += "\ntry: " + check.Advice
		}
		fmt.Fprintln(out, head+strings.ReplaceAll(text.EscapeLines([]byte(detail)), "\n", "\n"+strings.Repeat(" ", len(head))))
	}
	fmt.Fprintln(out)
}

// These are what --json prints of a seed. Text from the server is escaped as for a terminal, as `run` does it.
type (
	seedJSON struct {
		Input            string          `json:"input"`
		Outcome          schemas.Outcome `json:"outcome"`
		Edges            int             `json:"edges"`
		UnstableEdges    int             `json:"unstable_edges"`
		Greeting         string          `json:"greeting"`
		UnstableGreeting bool            `json:"unstable_greeting"`
		Messages         []messageJSON   `json:"messages"`
	}
	messageJSON struct {
		Message       string          `json:"message"`
		Sent          string          `json:"sent,omitempty"` // What a hook made of it.
		Reply         string          `json:"reply"`
		State         schemas.StateID `json:"state"`
		UnstableReply bool            `json:"unstable_reply"`
		UnstableState bool            `json:"unstable_state"`
		Ignored       Ignored         `json:"ignored,omitempty"`
	}
)

// MarshalJSON gives the conversation message by message.
func (s *Seed) MarshalJSON() ([]byte, error) {
	execution := s.Replay.Execution
	// A message that was not delivered has no reply.
	replies := slices.Concat(execution.Replies, make([][]byte, len(s.Input)+1))
	out := seedJSON{
		Input: s.Path, Outcome: execution.Run.Outcome, Edges: len(execution.Run.Coverage), UnstableEdges: s.UnstableEdges,
		Greeting: text.Escape(replies[0]), UnstableGreeting: slices.Contains(s.UnstableReplies, 0),
	}
	for i := 1; i <= len(s.Input); i++ {
		message := messageJSON{
			Message: text.Escape(s.Input[i-1]), Reply: text.Escape(replies[i]), State: s.States[i], Ignored: s.Ignored[i],
			UnstableReply: slices.Contains(s.UnstableReplies, i), UnstableState: slices.Contains(s.UnstableStates, i),
		}
		if sent, changed := s.Rewritten(i); changed {
			message.Sent = text.Escape(sent)
		}
		out.Messages = append(out.Messages, message)
	}
	return json.Marshal(out)
}
