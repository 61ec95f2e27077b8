package doctor

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"statewalk/internal/tool/inspect"
	"statewalk/schemas"
)

// Ignored is the way in which a server ignored a message.
type Ignored string

const (
	// Undelivered says that the server had closed the connection, or stopped reading.
	Undelivered Ignored = "undelivered"
	// NoEffect says that the message is unanswered, and that junk in its place or leaving it out loses no edge and
	// changes no state or reply.
	NoEffect Ignored = "no-effect"
	// LikeJunk says that junk gets the same reply, apart from quoted bytes, that the other replies stay the same,
	// and that either the states do too or no edge is lost.
	LikeJunk Ignored = "like-junk"
)

func (why Ignored) explain() string {
	switch why {
	case Undelivered:
		return "never delivered"
	case NoEffect:
		return "unanswered, and without effect on coverage or state"
	}
	return "answered just as junk is"
}

// findIgnored fills in each seed's Ignored, and returns how many messages it has not examined.
func (r *Report) findIgnored(inspection *inspect.Report, progress func(done, total int)) (unexamined int, err error) {
	type place struct {
		seed    *Seed
		message int
	}
	var delivered []place
	for _, seed := range r.Seeds {
		// What follows a crash was not ignored, and each variant of a hang would take the whole time-out.
		if seed.Replay.Finding != nil {
			unexamined += len(seed.Input)
			continue
		}
		for message := 1; message <= len(seed.Input); message++ {
			if message > seed.Replay.Execution.Run.Delivered {
				seed.Ignored[message] = Undelivered
			} else {
				delivered = append(delivered, place{seed, message})
			}
		}
	}
	// An early message that is ignored spoils the most.
	slices.SortStableFunc(delivered, func(a, b place) int { return a.message - b.message })
	examined := delivered[:min(len(delivered), maxCompared)]
	for done, at := range examined {
		progress(done, len(examined))
		why, err := judge(inspection, at.seed.Result, at.message)
		if err != nil {
			return 0, err
		}
		if why != "" {
			at.seed.Ignored[at.message] = why
		}
	}
	return unexamined + len(delivered) - len(examined), nil
}

// judge runs the seed with junk in place of the message and, if that was unanswered, without the message.
func judge(inspection *inspect.Report, seed *inspect.Result, message int) (Ignored, error) {
	scramble, variant := scramblerOf(seed.Input[message-1]), slices.Clone(seed.Input)
	variant[message-1] = bytes.Clone(variant[message-1])
	for i, c := range variant[message-1] {
		variant[message-1][i] = scramble(c)
	}
	junk, err := inspection.Try(variant)
	if err != nil {
		return "", err
	}
	alike := func(a, b []byte) bool {
		// An error often quotes what it is about.
		return slices.EqualFunc(a, b, func(a, b byte) bool { return a == b || scramble(a) == b })
	}
	replies := junk.Replay.Execution.Replies
	treatedAlike := sameCourse(seed, junk, replies, message) && alike(seed.Replay.Execution.Replies[message], replies[message])
	sameStates, noNewCode := slices.Equal(seed.States, junk.States), !runsMore(seed, junk)
	switch answered := len(seed.Replay.Execution.Replies[message]) > 0; {
	// One of the two is enough. The states also differ if the server only keeps a copy of the text, and the code
	// if it looks the text up letter by letter.
	case answered && treatedAlike && (sameStates || noNewCode):
		return LikeJunk, nil
	case !answered && treatedAlike && sameStates && noNewCode:
		return NoEffect, nil
	case answered || seed.States[message] != seed.States[message-1] || len(seed.Input) == 1:
		return "", nil
	}
	without, err := inspection.Try(slices.Delete(slices.Clone(seed.Input), message-1, message))
	if err != nil {
		return "", err
	}
	replies = without.Replay.Execution.Replies
	if len(replies) >= message && sameCourse(seed, without, slices.Insert(replies, message, nil), message) && !runsMore(seed, without) {
		return NoEffect, nil
	}
	return "", nil
}

// sameCourse reports whether a variant ended as the seed did, with the same replies to all other messages.
func sameCourse(seed, variant *inspect.Result, replies [][]byte, message int) bool {
	own := seed.Replay.Execution.Replies
	if variant.Replay.Finding != nil || variant.Replay.Closed != seed.Replay.Closed || len(replies) != len(own) {
		return false
	}
	for i := range own {
		if i != message && !slices.Contains(seed.UnstableReplies, i) && !bytes.Equal(own[i], replies[i]) {
			return false
		}
	}
	return true
}

// runsMore reports whether the seed has more edges of its own than chance explains.
func runsMore(seed, variant *inspect.Result) bool {
	var covered schemas.CoverageSet
	covered.Add(variant.Replay.Execution.Run.Coverage)
	own := 0
	for _, hit := range seed.Replay.Execution.Run.Coverage {
		if !covered.HasEdge(hit.Edge()) {
			own++
		}
	}
	return own > seed.UnstableEdges
}

// scramblerOf returns what turns a message into junk. Text keeps its shape, so
// that the server sees a whole line with as many words, none of which it knows.
func scramblerOf(message []byte) func(byte) byte {
	binary := !utf8.Valid(message) || bytes.ContainsFunc(message, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
	if binary || !slices.ContainsFunc(message, func(c byte) bool { return rotate(c) != c }) {
		return func(c byte) byte { return ^c }
	}
	return rotate
}

func rotate(c byte) byte {
	switch {
	case 'a' <= c && c <= 'z':
		return 'a' + (c-'a'+13)%26
	case 'A' <= c && c <= 'Z':
		return 'A' + (c-'A'+13)%26
	case '0' <= c && c <= '9':
		return '0' + (c-'0'+5)%10
	}
	return c
}
