package mutator

import (
	"bytes"
	"slices"

	"statewalk/schemas"
)

const (
	// usualMessages is the most messages that mutation gives an input whose
	// parent has no more. Longer inputs are slow and rarely reach anything new.
	usualMessages = 32
	// extraMessages is how many an input that is longer already may gain.
	extraMessages = 4
	// maxGrowth is how many bytes one stack may add: room for two of the largest blocks.
	maxGrowth = 2 * hugeBlock
	// triesPerOperator bounds the search for an operator that does not decline.
	triesPerOperator = 8
)

// An operator is one random change. apply reports false, and leaves the draft
// as it was, to decline.
type operator struct {
	name string
	// weight is the operator's share of the draws.
	weight int
	apply  func(*draft) bool
}

// stackedOperators gives two draws in five to whole messages, since it is
// valid messages in a new order that take a server to a new state.
func stackedOperators() []operator {
	return []operator{
		{"flip-bit", 3, flipBit},
		{"set-interesting", 3, setInteresting},
		{"subtract", 3, subtractValue},
		{"add", 3, addValue},
		{"set-random-byte", 5, setRandomByte},
		{"delete-bytes", 4, deleteBytes},
		{"clone-bytes", 4, cloneBytes},
		{"insert-constant", 4, insertConstant},
		{"overwrite-bytes", 2, overwriteBytes},
		{"overwrite-constant", 2, overwriteConstant},
		{"splice-bytes", 4, spliceBytes},
		{"overwrite-token", 6, overwriteToken},
		{"insert-token", 5, insertToken},
		{"replace-word", 12, replaceWord},

		{"replace-message", 7, replaceMessage},
		{"insert-message-before", 10, insertMessageBefore},
		{"insert-message-after", 7, insertMessageAfter},
		{"duplicate-message", 5, duplicateMessage},
		{"delete-message", 4, deleteMessage},
		{appendName, 3, appendMessage},
		{"splice-messages", 4, spliceMessages},
	}
}

const appendName, cutName = "append-message", "cut-tail"

// A draft is an input under mutation. Operators replace its messages and never
// write to one, because the job shares them.
type draft struct {
	source
	// messages is what follows the prefix; operators see nothing else.
	messages schemas.Input
	// at is the message to change. An operator that adds a message moves it there.
	at int
	// reach is the number of messages up to the last that may have changed.
	reach  int
	donors []schemas.Input
	tokens [][]byte
	// maxMessages and maxSize bound messages.
	maxMessages, maxSize int
	// framing is kept to by changes of bytes.
	framing framing
	// memory has the messages that it has made.
	memory []byte
}

func (m *Mutator) prepareStacks() {
	m.tokens, m.operators = slices.Concat(m.tokens, withoutEmpty(m.job.Tokens)), stackedOperators()
	if m.job.Framed {
		m.operators = append(m.operators, textOperators()...)
	}
	for _, op := range m.operators {
		m.weight += op.weight
	}
	m.donation = m.largestDonation()
}

func (m *Mutator) stack(s *Scratch, step int) (schemas.Input, []string) {
	s.random = newRandom(m.job.RandomSeed, step)
	d, names := m.startDraft(&s.draft, &s.random), s.names[:0]
	// Broken framing finds bugs too.
	if m.job.Framed && d.below(8) != 0 {
		d.framing = m.framing
	}
	height := stackHeight(d)
	if len(d.messages) == 0 {
		if !appendMessage(d) {
			return nil, nil
		}
		names = append(names, appendName)
	}
	for tries := triesPerOperator * height; len(names) < height && tries > 0; tries-- {
		// Mostly stay with the target, or with the message just added.
		if d.below(4) == 0 {
			d.at = d.below(len(d.messages))
		}
		if op := m.drawOperator(d); op.apply(d) {
			names = append(names, op.name)
		}
	}
	if len(names) > 0 && cutTail(d) {
		names = append(names, cutName)
	}
	s.input, s.names = append(append(s.input[:0], m.job.Parent[:m.job.Position]...), d.messages...), names
	return s.input, names
}

// startDraft keeps only the memory of the last.
func (m *Mutator) startDraft(d *draft, random source) *draft {
	parent, position := m.job.Parent, m.job.Position
	maxMessages := usualMessages
	if len(parent) > usualMessages {
		maxMessages = min(len(parent)+extraMessages, schemas.MaxMessages)
	}
	*d = draft{
		memory:      d.memory,
		source:      random,
		messages:    append(d.messages[:0], withoutEmpty(parent[position:])...),
		donors:      m.donors,
		tokens:      m.tokens,
		maxMessages: maxMessages - position,
		maxSize:     min(parent.Size()+maxGrowth+m.donation, schemas.MaxInputSize) - parent[:position].Size(),
	}
	return d
}

// largestDonation is room for one more message, where messages are larger than maxGrowth.
func (m *Mutator) largestDonation() int {
	largest := 0
	for _, donor := range m.donors {
		for _, message := range donor {
			largest = max(largest, len(message))
		}
	}
	return largest
}

// stackHeight is mostly 1 to 4, because a short command survives few changes.
func stackHeight(r source) int {
	switch n := r.below(20); {
	case n < 6:
		return 1
	case n < 12:
		return 2
	case n < 17:
		return 3 + r.below(2)
	case n < 19:
		return 5 + r.below(4)
	default:
		return 9 + r.below(24)
	}
}

func (m *Mutator) drawOperator(r source) *operator {
	i := 0
	for n := r.below(m.weight); n >= m.operators[i].weight; i++ {
		n -= m.operators[i].weight
	}
	return &m.operators[i]
}

// message is what may change of the one at hand. It is never empty.
func (d *draft) message() []byte { return d.framing.body(d.messages[d.at]) }

// take returns memory that lasts as long as the draft.
func (d *draft) take(size int) []byte {
	if cap(d.memory)-len(d.memory) < size {
		d.memory = make([]byte, 0, 2*(cap(d.memory)+size))
	}
	used := len(d.memory)
	d.memory = d.memory[:used+size]
	return d.memory[used : used+size : used+size]
}

// replaced is the function of that name, in the draft's memory.
func (d *draft) replaced(message []byte, from, to int, block []byte) []byte {
	return append(append(append(d.take(len(message) - (to - from) + len(block))[:0], message[:from]...), block...), message[to:]...)
}

// setMessages puts messages in place of d.messages[from:to], and moves to the
// first of them. It declines to break a limit or to leave no message.
func (d *draft) setMessages(from, to int, messages ...[]byte) bool {
	count := len(d.messages) - (to - from) + len(messages)
	if count == 0 || count > d.maxMessages || d.messages.Size()-d.messages[from:to].Size()+schemas.Input(messages).Size() > d.maxSize {
		return false
	}
	d.messages, d.at = slices.Replace(d.messages, from, to, messages...), min(from, count-1)
	d.reach = max(d.reach+len(messages)-(to-from), d.at+1)
	return true
}

// setBytes puts block in place of d.message()[from:to]. It declines to break a
// limit, to leave no byte or to change nothing.
func (d *draft) setBytes(from, to int, block []byte) bool {
	message := d.messages[d.at]
	size := len(message) - (to - from) + len(block)
	if size == 0 || size > schemas.MaxMessageSize || bytes.Equal(message[from:to], block) {
		return false
	}
	changed := d.replaced(message, from, to, block)
	if size != len(message) {
		d.framing.mend(message, changed, from)
	}
	return d.setMessages(d.at, d.at+1, changed)
}
