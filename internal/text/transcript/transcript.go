// Package transcript writes out a conversation in full, for people.
package transcript

import (
	"bytes"
	"fmt"

	"statewalk/internal/text"
)

// Message appends the line for a client's message.
func Message(out, message []byte) []byte { return fmt.Appendf(out, "> %s\n", text.Escape(message)) }

// Reply appends a line for each of a text reply's, and one for a binary reply.
func Reply(out, reply []byte) []byte {
	if bytes.Contains(reply, []byte{0}) {
		return fmt.Appendf(out, "< %s\n", text.Escape(reply))
	}
	for line := range bytes.Lines(reply) {
		out = fmt.Appendf(out, "< %s\n", text.Escape(line))
	}
	return out
}
