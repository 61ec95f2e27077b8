package text

import (
	"bytes"
	"fmt"
	"slices"
)

// AppendMessage appends a client's message to a transcript of a conversation, in full.
func AppendMessage(out, message []byte) []byte { return fmt.Appendf(out, "> %s\n", Escape(message)) }

// AppendReply appends a server's reply to a transcript of a conversation, in full.
func AppendReply(out, reply []byte) []byte {
	for _, line := range ReplyLines(reply) {
		out = fmt.Appendf(out, "< %s\n", Escape(line))
	}
	return out
}

// ReplyLines splits a reply after each line end. One that has a zero byte is taken for binary, and stays whole.
func ReplyLines(reply []byte) [][]byte {
	if bytes.Contains(reply, []byte{0}) {
		return [][]byte{reply}
	}
	return slices.Collect(bytes.Lines(reply))
}
