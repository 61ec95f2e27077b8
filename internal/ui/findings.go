package ui

import (
	"cmp"
	"encoding/base64"
	"path/filepath"

	"statewalk/internal/folder"
	"statewalk/internal/log/fold"
	"statewalk/internal/seeds"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// listFindings takes the campaign's folder, if it has one, and the seconds at which they were found, by signature.
func listFindings(now *fold.Campaign, dir string, found map[string]float64) findingsDoc {
	texts := newPool(findingsBudget)
	listing := folder.Findings(now, dir)
	doc := findingsDoc{List: []finding{}}
	for _, listed := range listing {
		if listed.Fixed {
			doc.Fixed++
		}
	}
	for _, listed := range listing {
		f := showFinding(listed, texts)
		if path := now.PathOf(listed.Saved.Input); path.Inference == now.Current.ID {
			f.Conversation.States = path.States
		}
		if seconds, known := found[listed.ID]; known {
			f.Seconds = &seconds
		}
		if !afford(&texts.budget, f) {
			break
		}
		doc.List = append(doc.List, f)
	}
	doc.Open, doc.LeftOut, doc.Texts = len(listing)-doc.Fixed, len(listing)-len(doc.List), texts.texts
	return doc
}

func showFinding(listed folder.Listed, texts *pool) finding {
	best, file := listed.Saved, filepath.Base(listed.Folder)+".raw"
	f := finding{
		ID: showName(listed.ID), Kind: showName(listed.Kind), Title: showName(listed.Title), Count: listed.Count,
		Reruns: listed.Reruns, Reproduced: listed.Reproduced, Fixed: listed.Fixed, Verdict: showName(string(best.Verdict)),
		Minimal: listed.Minimal, Unzeroed: listed.Unzeroed, Schedule: listed.Schedule, File: file, Command: best.Command(file),
		Stack: showStack(best.Stack, best.Blamed), Threads: [][]frame{},
		Output:       text.EscapeLines(best.Output[max(len(best.Output)-maxOutput, 0):]),
		Conversation: texts.transcribe(sent(best.Finding), showReplies(best.Replies)),
	}
	const maxThreads = 16
	for _, stack := range best.Threads[:min(len(best.Threads), maxThreads)] {
		f.Threads = append(f.Threads, showStack(stack, -1))
	}
	// One huge input must not crowd out the findings after it.
	if input := seeds.Encode(best.Input); base64.StdEncoding.EncodedLen(len(input)) <= int(texts.budget/2) {
		f.Input = new(base64.StdEncoding.EncodeToString(input))
	}
	return f
}

// sent has the messages as a hook rewrote them.
func sent(f *schemas.Finding) schemas.Input {
	messages := append(schemas.Input{}, f.Input...)
	copy(messages, f.Sent)
	return messages
}

func showStack(frames []schemas.Frame, blamed int) []frame {
	stack := []frame{}
	for i, each := range frames[:min(len(frames), maxFrames)] {
		function := cmp.Or(each.Function, "?")
		each.Function = ""
		stack = append(stack, frame{showName(function), showName(each.String()), i == blamed})
	}
	return stack
}
