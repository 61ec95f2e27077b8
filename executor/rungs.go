package executor

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"statewalk/executor/internal/agent"
	"statewalk/internal/text"
	"statewalk/runtime/contract"
	"statewalk/schemas"
)

// rungs lists the ways to reset, slowest first.
func rungs() []schemas.Reset {
	return []schemas.Reset{schemas.ResetCold, schemas.ResetFork, schemas.ResetInPlace, schemas.ResetPrefix}
}

// inUse is the fastest reset in use. Server.reset is that of single executions.
func (s *Server) inUse() schemas.Reset {
	if s.reset == schemas.ResetFork {
		return cmp.Or(s.rung, s.reset)
	}
	return s.reset
}

// DescribeReset says how the server is reset, and why not in a faster way.
func DescribeReset(ready *schemas.Ready) string {
	how := map[schemas.Reset]string{
		schemas.ResetCold: "starting it cold for each execution", schemas.ResetFork: "forking it for each execution",
		schemas.ResetInPlace: "resetting it in place", schemas.ResetPrefix: "resetting it in place, to snapshots in mid-conversation",
	}[ready.Reset]
	if ready.ResetReason != "" {
		how += ", which is slower: " + ready.ResetReason
	}
	return how
}

// unloopable says what in the options needs the agent between two messages.
func (o *Options) unloopable() string {
	switch {
	case o.Hook != "":
		return "--hook has to see each reply"
	case slices.Contains(o.Real, "sleep"):
		return "--real sleep needs the kernel's time"
	}
	return ""
}

// chooseRung takes the fastest on which the seeds go as they do from a cold start.
func (s *Server) chooseRung(seeds []schemas.Seed, cold [][2]*agent.Result) error {
	s.rung, s.resetReason = "", s.options.unloopable()
	if s.resetReason != "" {
		return nil
	}
	for _, s.rung = range []schemas.Reset{schemas.ResetPrefix, schemas.ResetInPlace} {
		why, err := s.compareLoops(seeds, cold)
		if why == "" && err == nil {
			return nil
		}
		s.rung, s.resetReason = "", why
		if err != nil {
			return err
		}
	}
	return nil
}

// compareLoops runs each seed twice in one loop, so that what a trial leaves behind shows. It says why the rung is of no use.
func (s *Server) compareLoops(seeds []schemas.Seed, cold [][2]*agent.Result) (why string, err error) {
	finished := 0
	for i, seed := range seeds {
		reference := cold[i][0]
		l := s.newLoop(seed.Input[:reference.Delivered/2], nil)
		if refusal, err := l.open(); refusal != "" || err != nil {
			return refusal, err
		}
		for range 2 {
			trial, err := l.tryOne(seed.Input)
			if err != nil {
				return "", err
			}
			if trial == nil || trial.Verdict == contract.VerdictAbandoned {
				why = "the server " + l.why
				break
			}
			what := loopDisagreement(trial, l.position, cold[i])
			if what == "replies" {
				if racy, err := s.variesCold(seed.Input, reference); err != nil {
					return "", err
				} else if racy {
					what = ""
				}
			}
			if what != "" {
				return fmt.Sprintf("with seed %s, a server that is reset %s differs from a fresh one in its %s",
					text.Escape([]byte(seed.Name)), how(s.rung), what), nil
			}
			finished++
		}
	}
	// Inputs that are abandoned cost little, and are forked.
	if finished > 0 {
		return "", nil
	}
	return why, nil
}

func how(rung schemas.Reset) string {
	if rung == schemas.ResetPrefix {
		return "to a snapshot in mid-conversation"
	}
	return "in place"
}

// loopDisagreement takes a trial that knew no edge. It may lack some: those of the prefix, and of other processes.
func loopDisagreement(trial *agent.Execution, position int, cold [2]*agent.Result) string {
	if trial.Verdict != contract.VerdictFinished {
		return "outcome"
	}
	if answerAlike(cold[0], cold[1]) && !agrees(trial, position, cold[0]) {
		return "replies"
	}
	var expected schemas.CoverageSet
	expected.Add(cold[0].Coverage)
	expected.Add(cold[1].Coverage)
	strange := 0
	for _, hit := range trial.News {
		if !expected.HasEdge(hit.Edge()) {
			strange++
		}
	}
	if tooMany(strange, len(cold[0].Coverage)) {
		return "coverage"
	}
	return ""
}

// A record has a bit for each of the last 32 checks of a rung, which is set if it failed.
type record uint32

// note reports whether a quarter have. Fewer are put down to races that a fork has and a loop has not.
func (r *record) note(failed bool) (drifts bool) {
	const tolerated = 8
	*r <<= 1
	if failed {
		*r |= 1
	}
	return bits.OnesCount32(uint32(*r)) >= tolerated
}

// check holds a trial against a forked run of the same input, which has its replies. If they differ, a second
// one shows whether the loop is to blame.
func (b *batch) check(trial *agent.Execution, position int, order agent.Order, result *agent.Result) error {
	failed := !agrees(trial, position, result)
	if failed {
		again, _, err := b.execute(order)
		if err != nil || !answerAlike(result, again) {
			return err
		}
		b.done.Differed++
	}
	if b.checks.note(failed) {
		return b.descend(fmt.Sprintf("in mid-campaign, a server that is reset %s has come to differ from a forked one", how(b.server.rung)))
	}
	return nil
}

// descend takes the next slower rung for the rest of the session, unless the user has chosen.
func (b *batch) descend(why string) error {
	s := b.server
	b.checks, b.refusals = 0, 0
	if s.rung == "" {
		return nil
	}
	if s.options.Reset != "" && !s.options.calibrated {
		if !b.warned {
			s.options.Notify(fmt.Sprintf("warning: %s; keeping --reset %s as told, which may miss coverage", why, s.rung))
		}
		b.warned = true
		return nil
	}
	s.resetReason = why
	if s.rung == schemas.ResetPrefix {
		s.rung = schemas.ResetInPlace
	} else {
		s.rung = ""
	}
	s.options.Notify(fmt.Sprintf("going on with the slower reset %s: %s", s.inUse(), why))
	return b.publish(s.Ready())
}
