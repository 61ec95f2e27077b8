package folder

import (
	"fmt"

	"statewalk/scheduler"
	"statewalk/schemas"
)

// RenderGraph returns an ipsm.dot, as AFLNet writes it.
func RenderGraph(states []scheduler.State, transitions []scheduler.Transition) []byte {
	colour := map[bool]string{true: "blue", false: "red"}
	out := fmt.Appendf(nil, "digraph g {\n\t%d [color=blue];\n", schemas.StartState)
	for _, state := range states {
		if state.ID != schemas.StartState {
			out = fmt.Appendf(out, "\t%d [color=%s];\n", state.ID, colour[state.FromSeed])
		}
	}
	for _, t := range transitions {
		out = fmt.Appendf(out, "\t%d -> %d [color=%s];\n", t.From, t.To, colour[t.FromSeed])
	}
	return append(out, "}\n"...)
}
