package folder

import (
	"fmt"
	"strings"

	"statewalk/internal/explain"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// The most characters that a graph shows of a label and of a message.
const (
	longestLabel   = 60
	longestMessage = 24
)

// RenderGraph returns an ipsm.dot as AFLNet writes it, but with the states' labels and the transitions' examples.
// These are in a second pair of brackets, so that a script that looks for AFLNet's [color=red] still finds it.
func RenderGraph(m *explain.Machine) []byte {
	colour := map[bool]string{true: "blue", false: "red"}
	// Graphviz gives a meaning to entities too.
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace
	out := fmt.Appendf(nil, "digraph g {\n\t%d [color=blue];\n", schemas.StartState)
	for _, state := range m.States {
		if state.ID == schemas.StartState {
			continue
		}
		out = fmt.Appendf(out, "\t%d [color=%s]", state.ID, colour[state.FromSeed])
		if state.Label != "" {
			out = fmt.Appendf(out, ` [label="%d\n%s"]`, state.ID, quote(text.Cut(text.Line(state.Label), longestLabel)))
		}
		out = append(out, ";\n"...)
	}
	for _, t := range m.Transitions {
		out = fmt.Appendf(out, "\t%d -> %d [color=%s]", t.From, t.To, colour[t.FromSeed])
		if len(t.Example.Input) > 0 {
			out = fmt.Appendf(out, ` [label="%s"]`, quote(text.Excerpt(t.Example.Message(), longestMessage)))
		}
		out = append(out, ";\n"...)
	}
	return append(out, "}\n"...)
}
