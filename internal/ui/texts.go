package ui

import (
	"fmt"
	"strings"

	"statewalk/internal/text"
	"statewalk/schemas"
)

// A pool has each text once, for as long as its budget lasts.
type pool struct {
	budget
	texts []string
	index map[string]textID
}

// Every pool begins with these.
const (
	emptyText textID = iota
	leftOutText
)

func newPool(b budget) *pool {
	return &pool{b, []string{emptyText: "", leftOutText: "[left out to bound the page's size]"}, map[string]textID{"": emptyText}}
}

// add takes a text that is printable already.
func (p *pool) add(s string) textID {
	id, known := p.index[s]
	if known {
		return id
	}
	if !afford(&p.budget, s) {
		return leftOutText
	}
	id = textID(len(p.texts))
	p.texts = append(p.texts, s)
	p.index[s] = id
	return id
}

// transcribe takes the replies as showReplies returns them.
func (p *pool) transcribe(messages schemas.Input, replies []string) conversation {
	c := conversation{Messages: []textID{}}
	for _, message := range messages {
		c.Messages = append(c.Messages, p.add(showMessage(message)))
	}
	for _, reply := range replies[:min(len(replies), len(messages)+1)] {
		c.Replies = append(c.Replies, p.add(reply))
	}
	return c
}

// showName is for a label, a value or a symbol.
func showName(s string) string { return text.Cut(text.Line(s), maxName) }

func showMessage(message []byte) string {
	return text.Escape(message[:min(len(message), maxMessage)]) + cutMark(message, maxMessage)
}

// showReplies escapes each reply. A text keeps its lines, and one with a zero byte becomes a single line.
func showReplies(replies [][]byte) []string {
	shown := make([]string, len(replies))
	for i, reply := range replies {
		var lines []string
		for _, line := range text.ReplyLines(reply[:min(len(reply), maxReply)]) {
			lines = append(lines, text.Escape(line))
		}
		shown[i] = strings.Join(lines, "\n") + cutMark(reply, maxReply)
	}
	return shown
}

func cutMark(data []byte, shown int) string {
	if len(data) <= shown {
		return ""
	}
	return fmt.Sprintf("… [%d bytes in all]", len(data))
}

// showError keeps the lines of an error, which may quote a server.
func showError(err error) string {
	const longest = 1000
	return text.Cut(text.EscapeLines([]byte(err.Error())), longest)
}
