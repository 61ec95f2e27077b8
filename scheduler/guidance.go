package scheduler

const (
	// fading is what is left of a discovery's weight after a stacked job: half of it after some ten seconds.
	fading = 0.985
	// leastGuidance keeps the search for states going, so that it can show its worth again.
	leastGuidance = 0.125
)

// guidance weighs how much steering by states is worth at present. Finding a state takes snapshots, which cost as
// much as a hundred inputs, and that pays only where states lead further than coverage does.
type guidance struct {
	// Edges counts the latest entries that had a new edge, and States those that were kept for a new state alone.
	Edges, States float64
}

func (g *guidance) note(entry *Entry) {
	if entry.Kept == KeptState {
		g.States++
	} else if entry.newEdge {
		g.Edges++
	}
}

func (g *guidance) fade() { g.Edges, g.States = g.Edges*fading, g.States*fading }

// share is a half while nothing is found, and 1 once half of the discoveries are states.
func (g *guidance) share() float64 {
	return min(max((2*g.States+0.5)/(g.States+g.Edges+1), leastGuidance), 1)
}

// gaining reports whether new edges have come lately.
func (g *guidance) gaining() bool { return g.Edges > 1 }
