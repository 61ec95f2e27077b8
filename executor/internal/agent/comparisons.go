package agent

import (
	"bytes"

	"statewalk/mutator"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// maxComparisons of one message are kept.
const maxComparisons = 512

// A Span is the messages from First to before End.
type Span struct{ First, End int }

// compareDuring turns the comparison probes on or off for a message.
func (s *server) compareDuring(message int, span Span) {
	s.shared.Live.Comparing = flag(message >= span.First && message < span.End)
	if s.shared.Live.Comparing != 0 {
		compared := &s.shared.Compared
		compared.Count = 0
		clear(compared.Seen[:])
		clear(compared.Turns[:])
	}
}

// takeComparisons appends those that have to do with the message, which the server is done with.
func (s *server) takeComparisons(all []schemas.Comparison, index int, message []byte) []schemas.Comparison {
	if s.shared.Live.Comparing == 0 {
		return all
	}
	s.shared.Live.Comparing = 0
	compared, room := &s.shared.Compared, len(all)+maxComparisons
	subject := mutator.NewSubject(message)
	for i := range min(compared.Count, contract.MaxComparisons) {
		raw := &compared.List[i]
		c := schemas.Comparison{
			Message: index, Left: raw.Left[:min(raw.LeftSize, contract.MaxOperand)], Right: raw.Right[:min(raw.RightSize, contract.MaxOperand)],
			Integer: raw.Traits&contract.ComparedInteger != 0, Constant: raw.Traits&contract.ComparedConstant != 0,
			Search: raw.Traits&contract.ComparedSearch != 0,
		}
		if len(all) < room && subject.Concerns(c) {
			c.Left, c.Right = bytes.Clone(c.Left), bytes.Clone(c.Right)
			all = append(all, c)
		}
	}
	return all
}
