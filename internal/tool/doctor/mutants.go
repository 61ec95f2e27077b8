package doctor

import (
	"fmt"
	"strings"
	"time"

	"statewalk/executor"
	"statewalk/internal/log/status"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// Mutants is what came of some mutated inputs.
type Mutants struct {
	Tried int `json:"tried"`
	// Lost has those that could not be run in place, with the most frequent reason first.
	Lost []Loss `json:"lost_to"`
	// Of those that were compared, Agreed had the replies and outcome of a cold start, and for Unsteady cold starts differ too.
	Agreed   int `json:"agreed"`
	Unsteady int `json:"unsteady"`
	// Differed has the messages of the others, escaped.
	Differed [][]string `json:"differed"`
}

// A Loss is the share of mutated inputs that could not be run in place for one reason.
type Loss struct {
	Reason string  `json:"reason"`
	Share  float64 `json:"share"`
}

// tryMutants needs the sandbox, unless the user has asked for it: a mutated input may do anything.
func (r *Report) tryMutants(server *executor.Server, given []schemas.Seed, dictionary [][]byte, o Options) {
	const glance, glanceTime = 400, time.Second
	trial := executor.Trial{Seeds: given, Dictionary: dictionary, Inputs: glance, Limit: glanceTime}
	if o.Compare > 0 {
		trial.Inputs, trial.Limit, trial.Compare, trial.Progress = o.Compare, 0, true, o.Compared
	} else if !server.Sandboxed() || !server.Reset().Loops() {
		return
	}
	result, err := server.Try(trial)
	if !r.passes("in place", err) || result.Mutants == 0 {
		return
	}
	m := &Mutants{Tried: result.Mutants, Lost: []Loss{}, Agreed: result.Agreed, Unsteady: result.Unsteady, Differed: [][]string{}}
	for _, loss := range result.Losses {
		m.Lost = append(m.Lost, Loss{text.Line(loss.Reason), float64(loss.Inputs) / float64(m.Tried)})
	}
	for _, input := range result.Differed {
		var messages []string
		for _, message := range input {
			messages = append(messages, text.Escape(message))
		}
		m.Differed = append(m.Differed, messages)
	}
	r.Mutants = m
	r.add(m.lossCheck())
	if trial.Compare {
		r.add(m.agreementCheck())
	}
}

func (m *Mutants) lossCheck() Check {
	// A fork takes as long as some tens of executions in place, so beyond this share the forks take most of the time.
	const name, tolerable = "in place", 0.05
	var lost float64
	var reasons strings.Builder
	for _, loss := range m.Lost {
		lost += loss.Share
		fmt.Fprintf(&reasons, "\n%s: %s", status.Percent(loss.Share), loss.Reason)
	}
	if lost == 0 {
		return good(name, "all of %d mutated inputs", m.Tried)
	}
	detail := fmt.Sprintf("%s of %d mutated inputs need a slower reset%s", status.Percent(lost), m.Tried, &reasons)
	if lost > tolerable {
		return Check{name, Warning, detail, "for more speed, turn off what the server does there, unless that is to be fuzzed"}
	}
	return good(name, "%s", detail)
}

func (m *Mutants) agreementCheck() Check {
	const name, shown = "agreement", 300
	compared := m.Agreed + m.Unsteady + len(m.Differed)
	detail := fmt.Sprintf("of %d inputs in place, %d went as from a cold start, and %d differ between cold starts too", compared, m.Agreed, m.Unsteady)
	switch {
	case compared == 0:
		return Check{name, Warning, "no input ran in place, so none was compared", ""}
	case len(m.Differed) > 0:
		detail += fmt.Sprintf("; %d went another way, such as\n%s", len(m.Differed), text.Cut(strings.Join(m.Differed[0], " | "), shown))
		return Check{name, Warning, detail, "--json lists them all; if what they do matters, fuzz with --reset fork too"}
	}
	return good(name, "%s", detail)
}
