package executor

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"statewalk/executor/internal/agent"
	"statewalk/internal/text"
	"statewalk/schemas"
)

const (
	// hangBudget is the time that hanging seeds may use up before one seed has
	// worked, so that a hopeless set is reported within ten seconds.
	hangBudget = 4 * time.Second
	// hurriedTimeout is the least that a seed gets of that budget.
	hurriedTimeout = 10 * time.Millisecond
	// A calibrated time-out is timeoutFactor times the slowest message of the
	// seeds, but long enough for a busy machine's scheduling delays.
	timeoutFactor = 5
	minTimeout    = 50 * time.Millisecond
	// maxSampled seeds decide the time-out, and maxCompared ones the reset.
	maxSampled  = 256
	maxCompared = 8
	// edgeTolerance is the share of edges in which a fork may differ from a cold
	// start. Threads and signals make a few differ by chance.
	edgeTolerance = 0.02
)

// Calibrate runs the seeds to choose what Options left open: the transport, the
// time-out, the reset and what an exit means. It fails if no seed gets a conversation going.
func (s *Server) Calibrate(seeds []schemas.Seed) error {
	inputs := make([]schemas.Input, len(seeds))
	for i, seed := range seeds {
		inputs[i] = seed.Input
	}
	// The seeds have the last word on what an exit means.
	s.onExit = cmp.Or(s.options.OnExit, ReportExit)
	if err := s.ChooseTransport(inputs); err != nil {
		return err
	}
	working, slowest, err := s.trySeeds(seeds)
	if err != nil {
		return err
	}
	if s.reset == schemas.ResetFork && s.options.Reset == "" {
		compared := working[:min(len(working), maxCompared)]
		cold, err := s.compareResets(compared)
		if err == nil && s.reset == schemas.ResetFork {
			err = s.chooseRung(compared, cold)
		}
		if err != nil {
			return err
		}
	}
	if s.options.Timeout == 0 {
		s.timeout = max(minTimeout, (timeoutFactor * slowest).Round(10*time.Millisecond))
	}
	return nil
}

// ChooseTransport settles on TCP or UDP, for a server that listens with both on
// its one port, by which of them answers more of the inputs' messages.
func (s *Server) ChooseTransport(inputs []schemas.Input) error {
	if len(s.candidates) < 2 {
		return nil
	}
	answers := make([]int, len(s.candidates))
	for i, address := range s.candidates {
		for _, input := range inputs[:min(len(inputs), maxCompared)] {
			order := s.order(input)
			order.Address, order.Replies, order.Timeout = address, true, min(s.timeout, hangBudget/maxCompared/4)
			result, err := s.execute(order)
			if err != nil {
				return err
			}
			if result.Outcome == schemas.OutcomeCrash {
				answers[i]++
			}
			for _, reply := range result.Replies[1:] {
				answers[i] += min(len(reply), 1)
			}
		}
	}
	s.address = s.candidates[slices.Index(answers, slices.Max(answers))]
	s.candidates = nil
	s.options.Notify(fmt.Sprintf("the server listens on TCP and UDP; using %s, which answers the inputs best (-N chooses)", s.address))
	return nil
}

// trySeeds returns the seeds that work, and the longest that one of their messages took.
func (s *Server) trySeeds(seeds []schemas.Seed) (working []schemas.Seed, slowest time.Duration, err error) {
	var last *agent.Result
	var crashes, hangs, exits, outlived, untried, unforked int
	var noFork string
	budget := max(hangBudget, 4*s.options.Timeout)
	// Not every seed may get its turn, and neighbours by name tend to be alike.
	for i, index := range rand.New(rand.NewPCG(1, 1)).Perm(len(seeds)) {
		if len(working) == maxSampled || exits == maxSampled || len(working) == 0 && budget <= 0 {
			untried = len(seeds) - i
			break
		}
		seed := seeds[index]
		order := s.order(seed.Input)
		order.Replies, order.Advise = true, true
		if len(working) == 0 && i > 0 {
			order.Timeout = min(s.timeout, max(budget/time.Duration(len(seeds)-i+1), hurriedTimeout))
		}
		start := time.Now()
		last, err = s.execute(order)
		if err != nil {
			return nil, 0, err
		}
		// The fork may be to blame. Hangs are too slow to try them all again.
		if s.reset == schemas.ResetFork && s.options.Reset == "" && (last.Outcome == schemas.OutcomeCrash || last.Outcome == schemas.OutcomeHang && i == 0) {
			order.Reset = schemas.ResetCold
			last, err = s.execute(order)
			if err != nil {
				return nil, 0, err
			}
			if last.Outcome == schemas.OutcomeOK {
				s.fallBack(seed, "outcome")
			}
		}
		budget -= time.Since(start)
		switch {
		case last.Cause == agent.CauseExit:
			crashes, exits = crashes+1, exits+1
		case last.Outcome == schemas.OutcomeCrash:
			crashes++
		case last.Outcome == schemas.OutcomeHang:
			hangs++
		case last.Delivered > 0 && last.Read:
			// A server that has stopped reading has not seen its client leave.
			if last.Ending != agent.EndBlocked {
				outlived++
			}
			working, slowest = append(working, seed), max(slowest, last.Slowest)
			if last.NoFork != "" && s.reset == schemas.ResetFork {
				unforked, noFork = unforked+1, last.NoFork
			}
		}
	}
	if exits > 0 && outlived == 0 && s.options.OnExit == "" {
		if err := s.weighExit(s.order(nil)); err != nil {
			return nil, 0, err
		} else if s.onExit == IgnoreExit {
			return s.trySeeds(seeds)
		}
	}
	if len(working) == 0 {
		return nil, 0, s.hopeless(crashes, hangs, untried, last)
	}
	if s.reset == schemas.ResetFork && unforked == len(working) {
		s.reset, s.resetReason = schemas.ResetCold, noFork
	}
	return working, slowest, nil
}

func (s *Server) hopeless(crashes, hangs, untried int, last *agent.Result) error {
	const step = "running the seeds"
	last.Output, last.Replies = s.secrets.Mask(last.Output), s.secrets.MaskAll(last.Replies)
	if crashes+hangs > 0 {
		counts := fmt.Sprintf("%d crashed, %d hung", crashes, hangs)
		if untried > 0 {
			counts += fmt.Sprintf("; gave up before the other %d", untried)
		}
		problem := "every seed crashes or hangs the server (" + counts + ")"
		advice := "look at one with `statewalk run SEED -- SERVER ARGS`"
		if last.Outcome == schemas.OutcomeCrash {
			problem += "; the last one: " + text.Escape([]byte(describe(last).Title))
			advice += ", and add a seed that the server survives"
			if last.Cause == agent.CauseExit {
				advice += "; if it is meant to exit after a client, give --on-exit ignore"
			}
		} else {
			advice += "; if the server is only slow, raise -t"
		}
		return failed(step, problem, last.Output, advice)
	}
	problem := fmt.Sprintf("the server does not read from a client on %s", s.address)
	if last.Ending == agent.EndClosed && last.Delivered > 0 {
		problem = fmt.Sprintf("the server drops each client on %s without reading its first message", s.address)
	} else if last.Ending == agent.EndClosed {
		problem = fmt.Sprintf("the server drops each client on %s before its first message", s.address)
	}
	if len(last.Replies) > 0 && len(last.Replies[0]) > 0 {
		problem += "; it said: " + text.Escape(last.Replies[0][:min(len(last.Replies[0]), 200)])
	}
	return failed(step, problem, last.Output, "check that its configuration lets in a client from loopback, and make it log to stderr")
}

// compareResets falls back on cold starts if a fork behaves differently. The
// cold runs come first and last, so that what changes with real time differs
// between them too, and is not held against the fork. It returns them.
func (s *Server) compareResets(seeds []schemas.Seed) (cold [][2]*agent.Result, err error) {
	runs := make([][4]*agent.Result, len(seeds))
	for pass, reset := range []schemas.Reset{schemas.ResetCold, schemas.ResetFork, schemas.ResetFork, schemas.ResetCold} {
		for i, seed := range seeds {
			order := s.order(seed.Input)
			order.Reset, order.Replies = reset, true
			runs[i][pass], err = s.execute(order)
			if err != nil {
				return nil, err
			}
		}
	}
	for i, r := range runs {
		cold = append(cold, [2]*agent.Result{r[0], r[3]})
		what := disagreement(r[0], r[3], r[1], r[2])
		if what == "" {
			continue
		}
		racy := false
		if what == "replies" {
			racy, err = s.variesCold(seeds[i].Input, r[0])
			if err != nil {
				return nil, err
			}
		}
		if !racy {
			s.fallBack(seeds[i], what)
			break
		}
	}
	return cold, nil
}

// variesCold reports whether further cold starts answer differently. Where processes race, two can agree by chance.
func (s *Server) variesCold(input schemas.Input, first *agent.Result) (bool, error) {
	const runs = 8
	order := s.order(input)
	order.Reset, order.Replies = schemas.ResetCold, true
	for range runs {
		if again, err := s.execute(order); err != nil || !answerAlike(first, again) {
			return true, err
		}
	}
	return false, nil
}

func answerAlike(a, b *agent.Result) bool {
	return a.Outcome == b.Outcome && slices.EqualFunc(a.Replies, b.Replies, bytes.Equal)
}

func (s *Server) fallBack(seed schemas.Seed, difference string) {
	s.reset = schemas.ResetCold
	s.resetReason = fmt.Sprintf("with seed %s, a forked server differs from a fresh one in its %s", text.Escape([]byte(seed.Name)), difference)
}

func disagreement(cold1, cold2, fork1, fork2 *agent.Result) string {
	// A copy that spoils the next one shows in the second fork only.
	if answerAlike(cold1, cold2) && (!answerAlike(cold1, fork1) || !answerAlike(cold1, fork2)) {
		return "replies"
	}
	lacking := func(both1, both2, other1, other2 *agent.Result) (n int) {
		var second, others schemas.CoverageSet
		second.Add(both2.Coverage)
		others.Add(other1.Coverage)
		others.Add(other2.Coverage)
		for _, hit := range both1.Coverage {
			if second.HasEdge(hit.Edge()) && !others.HasEdge(hit.Edge()) {
				n++
			}
		}
		return n
	}
	if tooMany(lacking(cold1, cold2, fork1, fork2)+lacking(fork1, fork2, cold1, cold2), len(cold1.Coverage)) {
		return "coverage"
	}
	return ""
}

func tooMany(differing, edges int) bool {
	const fewEdges = 8
	return differing > fewEdges && float64(differing) > edgeTolerance*float64(edges)
}
