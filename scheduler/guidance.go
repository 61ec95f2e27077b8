package scheduler

const (
	// fading is what is left of a discovery's weight after a stacked job. That halves it in about ten seconds.
	fading = 0.985
	// leastGuidance keeps the search for states going, so that it can show its worth again.
	leastGuidance = 1.0 / 16
	// idleGuidance is the most that it gets while neither edges nor states are found.
	idleGuidance = 0.25
	// credibleStates is about what a protocol has. Those of a flood are mostly data, which a later inference merges.
	credibleStates = 32
)

// guidance weighs how much steering by states is worth at present. Finding a state takes snapshots, which cost as
// much as a hundred inputs, and that pays only where states lead further than coverage does.
type guidance struct {
	// Edges counts the latest entries that had a new edge, and Led those of them whose parent was kept for its
	// states. States counts the latest that were kept for a new state alone.
	Edges, Led, States float64
	// AllStates is States without fading.
	AllStates int
	// Jobs counts the stacked jobs, and Dry those since the last new edge.
	Jobs, Dry int
}

// note takes a new entry, whose parent may be nil.
func (g *guidance) note(entry, parent *Entry) {
	switch {
	case entry.Kept == KeptState:
		g.States++
		g.AllStates++
	case entry.newEdge:
		g.Edges++
		g.Dry = 0
		if parent != nil && parent.keptForStates() {
			g.Led++
		}
	}
}

func (g *guidance) noteStacked() {
	g.Edges, g.Led, g.States = g.Edges*fading, g.Led*fading, g.States*fading
	g.Jobs++
	g.Dry++
}

// share is the part of the jobs that is chosen by states. It is the largest of:
//
//   - leastGuidance;
//   - the part of the latest new edges that came from entries kept for a state or a transition;
//   - the part of the campaign that has gone by since the last new edge, since a minute without one means
//     little after an hour. It counts in full while credible states are found, and else for idleGuidance.
func (g *guidance) share() float64 {
	earned := g.Led / (g.Edges + 1)
	drought := float64(g.Dry) / float64(g.Jobs+1)
	promise := min(g.States, 1) * credibleStates / float64(max(g.AllStates, credibleStates))
	return max(leastGuidance, earned, drought*max(idleGuidance, promise))
}

// gaining reports whether new edges have come lately.
func (g *guidance) gaining() bool { return g.Edges > 1 }
