package mutator

import "bytes"

// donorMessage returns a random message of a random input. The parent is a donor, so a draft with a message has one.
func (d *draft) donorMessage() []byte { return pick(d, pick(d, d.donors)) }

func replaceMessage(d *draft) bool {
	message := d.donorMessage()
	return !bytes.Equal(message, d.messages[d.at]) && d.setMessages(d.at, d.at+1, message)
}

func insertMessageBefore(d *draft) bool { return d.setMessages(d.at, d.at, d.donorMessage()) }

func insertMessageAfter(d *draft) bool { return d.setMessages(d.at+1, d.at+1, d.donorMessage()) }

func duplicateMessage(d *draft) bool { return d.setMessages(d.at+1, d.at+1, d.messages[d.at]) }

func deleteMessage(d *draft) bool { return d.setMessages(d.at, d.at+1) }

// appendMessage is the one operator that works on a draft with no message.
func appendMessage(d *draft) bool {
	end := len(d.messages)
	return len(d.donors) > 0 && d.setMessages(end, end, d.donorMessage())
}

// spliceMessages goes on, from the message to change, as another input does
// from one of its own. It brings in whole exchanges, in their order.
func spliceMessages(d *draft) bool {
	donor := pick(d, d.donors)
	return d.setMessages(d.at, len(d.messages), donor[d.below(len(donor)):]...)
}

// cutTail ends every other long input a few messages after the last change. What a change does mostly shows at once,
// and without this the corpus drifts toward long inputs, which take longer in proportion.
func cutTail(d *draft) bool {
	const fewMessages = 4
	if len(d.messages) <= d.reach+fewMessages || d.below(2) == 0 {
		return false
	}
	d.messages = d.messages[:d.reach+d.below(fewMessages+1)]
	return true
}
