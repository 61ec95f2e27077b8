package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"statewalk/internal/explain"
	"statewalk/internal/log/status"
	"statewalk/internal/text"
	"statewalk/schemas"
)

const (
	// A smaller terminal gets the progress line.
	minWidth, minHeight = 30, 8
	// wideWidth has room for every column of the states' table, and a label.
	wideWidth = 72
	// noticeRows of a terminal are left to the latest notices, if it can spare them.
	noticeRows                = 4
	maxFindings, maxStateRows = 3, 16
	barWidth                  = 10
	// idleAfter is how many seconds without an execution draw a warning. A job that runs into time-outs can take several.
	idleAfter = 20
)

// A view is all that the live screen shows.
type view struct {
	status status.Status
	// speed is the executions per second of late, or negative until that is known.
	speed float64
	// idle is the seconds since the last execution.
	idle     int
	states   []explain.State
	findings []finding
}

type finding struct {
	title string
	hits  int64
}

// layout gives the figures the rows that they need, the latest findings a third of the rest, and the states what remains.
func (v *view) layout(width, height int) []line {
	texts := map[string]string{}
	for _, metric := range v.status.Metrics() {
		texts[metric.Key] = metric.Text
	}
	speed := texts["executions_per_second"] + "/s"
	if v.speed >= 0 {
		speed = fmt.Sprintf("%s/s now, %s overall", status.Rate(v.speed), speed)
	}
	states := fmt.Sprintf("%s, with %s", texts["states"], text.Count(v.status.Transitions, "transition"))
	if v.status.Remapping {
		states = texts["states"] + " so far; more was learned, so the corpus is run again"
	}
	figure := func(name, format string, values ...any) line {
		return line{plain, fmt.Sprintf("%-11s", name) + fmt.Sprintf(format, values...)}
	}
	frame := []line{
		{bold, fmt.Sprintf("%-11s%s on %s", texts["elapsed_seconds"], v.status.Campaign, v.status.Address)},
		figure("speed", "%s, %s executions", speed, texts["executions"]),
		figure("coverage", "%s edges (seeds: %s), corpus %s, stability %s", texts["edges"], texts["seed_edges"], texts["corpus"], texts["stability"]),
		figure("states", "%s", states),
		figure("discovery", "%s ago", texts["since_discovery_seconds"]),
		figure("findings", "crashes %s, hangs %s", texts["crashes"], texts["hangs"]),
	}
	var warnings []line
	if v.idle >= idleAfter {
		warnings = []line{{warning, fmt.Sprintf("%-11sno execution has ended for %ds; the server may hang on most inputs", "stalled", v.idle)}}
	} else if v.status.Stalled {
		warnings = []line{{warning, fmt.Sprintf("%-11snothing new for %s; more seeds or a dictionary (-x) may help", "stalled", texts["since_discovery_seconds"])}}
	}
	rows := height - 1 - len(frame) - len(warnings)
	if rows > 3*noticeRows {
		rows -= noticeRows
	}
	listed := max(min(len(v.findings), maxFindings, (rows+2)/3), 0)
	for _, f := range v.findings[len(v.findings)-listed:] {
		frame = append(frame, line{alarm, fmt.Sprintf("%11s%s× %s", "", status.Grouped(f.hits), f.title)})
	}
	return slices.Concat(frame, warnings, v.effort(width, rows-listed))
}

// effort is a table of the states that had the most jobs, in order of ID.
func (v *view) effort(width, rows int) []line {
	const headings = 2
	room, states := min(rows-headings, maxStateRows), slices.Clone(v.states)
	if len(states) > room {
		// The last row sums up the others.
		room--
	}
	if room < 1 {
		return nil
	}
	slices.SortStableFunc(states, func(a, b explain.State) int { return cmp.Compare(b.Selected, a.Selected) })
	jobs := 0
	for _, state := range states {
		jobs += state.Selected
	}
	row := func(id, bar, share, executions, finds, label string) string {
		if width < wideWidth {
			return fmt.Sprintf("%5s %4s  %s", id, share, label)
		}
		return fmt.Sprintf("%5s %4s  %-*s  %11s  %5s  %s", id, share, barWidth, bar, executions, finds, label)
	}
	share := func(selected int) string { return fmt.Sprintf("%.0f%%", 100*float64(selected)/float64(max(jobs, 1))) }
	most, left := max(states[0].Selected, 1), jobs
	shown := states[:min(len(states), room)]
	slices.SortFunc(shown, func(a, b explain.State) int { return cmp.Compare(a.ID, b.ID) })
	table := []line{{}, {faint, row("state", "", "jobs", "executions", "finds", "label")}}
	for _, state := range shown {
		label := state.Label
		switch {
		case state.ID == schemas.StartState:
			label = "(the start)"
		case label == "" && state.Shortest != nil:
			label = "(after " + text.Excerpt(state.Shortest.Message(), wideWidth/3) + ")"
		}
		bar := strings.Repeat("■", (barWidth*state.Selected+most-1)/most)
		table = append(table, line{plain, row(fmt.Sprint(state.ID), bar, share(state.Selected), status.Grouped(int64(state.Fuzzs)), fmt.Sprint(state.Paths), label)})
		left -= state.Selected
	}
	if others := len(states) - len(shown); others > 0 {
		table = append(table, line{faint, fmt.Sprintf("%5s %4s  %s", "", share(left), text.Count(others, "other state"))})
	}
	return table
}
