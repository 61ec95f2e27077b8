package report

import (
	"cmp"

	"statewalk/internal/bug"
	"statewalk/internal/tally"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// listFindings takes the seconds at which they were found, by signature.
func listFindings(t *tally.Tally, found map[string]float64) findingsDoc {
	texts, bugs := newPool(findingsBudget), t.Brief.Bugs.All()
	doc := findingsDoc{List: []finding{}}
	for _, b := range bugs {
		best, id := b.Best, b.First.Signature
		f := finding{
			ID: showName(id), Kind: showName(string(best.Outcome)), Title: showName(best.Title), Count: max(t.Hits[id], 1),
			Reruns: best.Reruns, Reproduced: best.Reproduced, Stack: showStack(best),
			Output:       text.EscapeLines(best.Output[max(len(best.Output)-maxOutput, 0):]),
			Conversation: texts.transcribe(sent(best), showReplies(best.Replies)),
		}
		if path := t.PathOf(best.Input); path.Inference == t.Current.ID {
			f.Conversation.States = path.States
		}
		if seconds, known := found[id]; known {
			f.Seconds = &seconds
		}
		if !afford(&texts.budget, f) {
			break
		}
		doc.List = append(doc.List, f)
	}
	doc.LeftOut, doc.Texts = len(bugs)-len(doc.List), texts.texts
	return doc
}

// sent has the messages as a hook rewrote them.
func sent(f *schemas.Finding) schemas.Input {
	messages := append(schemas.Input{}, f.Input...)
	copy(messages, f.Sent)
	return messages
}

func showStack(f *schemas.Finding) []frame {
	stack, blamed := []frame{}, bug.Upgraded(f).Blamed
	for i, each := range f.Stack[:min(len(f.Stack), maxFrames)] {
		function := cmp.Or(each.Function, "?")
		each.Function = ""
		stack = append(stack, frame{showName(function), showName(each.String()), i == blamed})
	}
	return stack
}
