package learn

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"statewalk/analyzer/internal/memdiff"
	"statewalk/schemas"
)

// A tree has a node for each sequence of messages after which the server waited, however many stories share it.
// So an input that was run often is no more evidence than one that was run once.
type tree struct {
	// nodes[0] is the start. A node comes after its parent.
	nodes    []node
	messages []message
	// words has those that changed, in order.
	words []*word
	byKey map[wordKey]*word
}

type node struct {
	parent, message int32
	reply           uint32
	depth           int32
	// whole is false if this message or the one before got no answer from a server that mostly does answer.
	// It may be half a request, which says little about what requests do.
	whole bool
}

// farewell is the reply of every ending. The kinds of the others are odd, or 0.
const farewell = 2

type message struct {
	data []byte
	// nodes has those that it leads to, and are whole.
	nodes []int32
	// endings has the conversations that it has ended.
	endings []node
}

// isRare is true of most mutants, such as one that runs two requests together.
func (m *message) isRare() bool { return len(m.nodes) < 3 }

// stem is the same for most messages of one kind, and differs among junk.
func (m *message) stem() byte {
	if len(m.data) == 0 {
		return 0
	}
	if b := m.data[0]; b >= 'a' && b <= 'z' {
		return b - 'a' + 'A'
	}
	return m.data[0]
}

// verb is finer than stem: the letters that a message starts with, or else its first byte.
func (m *message) verb() string {
	const longest = 4
	start := bytes.ToUpper(m.data[:min(len(m.data), longest)])
	if end := bytes.IndexFunc(start, func(r rune) bool { return r < 'A' || r > 'Z' }); end >= 0 {
		return string(start[:max(end, 1)])
	}
	return string(start)
}

// A word is the history of one word of memory.
type word struct {
	wordKey
	initial uint64
	// unsteady has the bits in which stories start differently.
	unsteady uint64
	// events has the changes by the first story to reach each node, in order of node, and again those by the others.
	events, again []event
	lastStory     int
}

type event struct {
	*memdiff.Change
	node int32
}

func (s *Sample) grow() *tree {
	t := &tree{nodes: []node{{}}, byKey: map[wordKey]*word{}}
	messages, children, ended := map[string]int32{}, map[[2]int32]int32{}, map[[2]int32]bool{}
	for number, steps := range slices.Concat(s.shelves[Basic].stories, s.shelves[Notable].stories, s.shelves[Ordinary].stories) {
		var at int32
		for _, step := range steps {
			id, known := messages[string(step.Message)]
			if !known {
				id = int32(len(t.messages))
				messages[string(step.Message)], t.messages = id, append(t.messages, message{data: step.Message})
			}
			next := node{parent: at, message: id, reply: step.Reply, depth: t.nodes[at].depth + 1}
			if step.Moment != schemas.MomentWait {
				if next.reply = farewell; !ended[[2]int32{at, id}] {
					ended[[2]int32{at, id}], t.messages[id].endings = true, append(t.messages[id].endings, next)
				}
				break
			}
			if at, known = children[[2]int32{at, id}]; !known {
				at = int32(len(t.nodes))
				children[[2]int32{next.parent, id}], t.nodes = at, append(t.nodes, next)
			}
			for i := range step.Changes {
				t.note(event{&step.Changes[i], at}, number, known)
			}
		}
	}
	t.words = slices.SortedFunc(maps.Values(t.byKey), func(a, b *word) int {
		return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.word, b.word))
	})
	t.markWhole()
	return t
}

func (t *tree) note(e event, number int, again bool) {
	key := wordKey{e.Object, e.Word}
	w := t.byKey[key]
	if w == nil {
		w = &word{wordKey: key, initial: e.Old, lastStory: number}
		t.byKey[key] = w
	}
	if w.lastStory != number {
		w.unsteady, w.lastStory = w.unsteady|(w.initial^e.Old), number
	}
	if again {
		w.again = append(w.again, e)
	} else {
		w.events = append(w.events, e)
	}
}

func (t *tree) markWhole() {
	answered := 0
	for _, n := range t.nodes {
		if n.reply != 0 {
			answered++
		}
	}
	for i := 1; i < len(t.nodes); i++ {
		n := &t.nodes[i]
		if n.whole = 2*answered < len(t.nodes) || n.reply != 0 && (n.parent == 0 || t.nodes[n.parent].reply != 0); n.whole {
			t.messages[n.message].nodes = append(t.messages[n.message].nodes, int32(i))
		}
	}
}

// history returns a word at every node. w may be nil.
func (t *tree) history(w *word) []uint64 {
	values := make([]uint64, len(t.nodes))
	if w == nil {
		return values
	}
	events := w.events
	values[0] = w.initial
	for i := 1; i < len(values); i++ {
		for values[i] = values[t.nodes[i].parent]; len(events) > 0 && events[0].node == int32(i); events = events[1:] {
			values[i] = events[0].New
		}
	}
	return values
}
