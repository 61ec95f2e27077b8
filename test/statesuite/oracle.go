package statesuite

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"statewalk/internal/seeds"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// wholeMessage is the size up to which TCP on loopback hands over a message in one piece. The server may
// take a larger one for several, so the oracle knows nothing from there on.
const wholeMessage = 16 << 10

// A step is what the oracle knows of one message: the true state after it, and the code of its reply.
type step struct{ state, code string }

// consult returns the steps of each input. The first is that of the greeting. A message that ends the
// conversation has none, since no state follows it.
func (s *Server) consult(ctx context.Context, inputs []schemas.Input) ([][]step, error) {
	var encoded schemas.Input
	for _, input := range inputs {
		encoded = append(encoded, seeds.Encode(input))
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, s.path(oracleName))
	cmd.Dir, cmd.Stdin, cmd.Stderr = s.path(workFolder), bytes.NewReader(seeds.Encode(encoded)), &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("the oracle failed: %w\n%s", err, text.EscapeLines(complaints.Bytes()))
	}
	truths, err := s.parseSteps(string(out))
	if err != nil {
		return nil, err
	}
	if len(truths) != len(inputs) {
		return nil, fmt.Errorf("the oracle answered %d of %d inputs", len(truths), len(inputs))
	}
	for i, input := range inputs {
		if len(truths[i]) == 0 || len(truths[i]) > len(input)+1 {
			return nil, fmt.Errorf("the oracle named %d states for %d messages: call TRUTH once before each receive", len(truths[i]), len(input))
		}
		if large := slices.IndexFunc(input, func(message []byte) bool { return len(message) > wholeMessage }); large >= 0 {
			truths[i] = truths[i][:min(len(truths[i]), large+1)]
		}
	}
	return truths, nil
}

func (s *Server) parseSteps(out string) (truths [][]step, _ error) {
	var steps []step
	var reply []byte
	for line := range strings.Lines(out) {
		kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch data, err := hex.DecodeString(rest); {
		case kind == "reply" && err == nil:
			reply = append(reply, data...)
		case kind == "state":
			steps, reply = append(steps, step{rest, s.code(reply)}), nil
		case kind == "end":
			truths, steps, reply = append(truths, steps), nil, nil
		default:
			return nil, fmt.Errorf("the oracle printed %q: a server must leave its stdout alone", line)
		}
	}
	return truths, nil
}

// code is a reply's first word, or in a binary protocol its first byte.
func (s *Server) code(reply []byte) string {
	switch words := bytes.Fields(reply); {
	case s.binary && len(reply) > 0:
		return fmt.Sprintf("0x%02x", reply[0])
	case len(words) > 0:
		return text.Escape(words[0])
	}
	return "(none)"
}
