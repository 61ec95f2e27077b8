package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"statewalk/executor"
	"statewalk/internal/folder"
	"statewalk/internal/seeds"
	"statewalk/internal/text"
	"statewalk/internal/tool/inspect"
	"statewalk/schemas"
)

// A dry run shows at most maxSeeds, since someone has to read it. It compares at most maxCompared messages
// with junk, since each takes up to two executions.
const maxSeeds, maxCompared = 16, 256

// steadyShare of the edges must be stable. Threads and signals make a few differ by chance.
const steadyShare = 0.98

func (r *Report) add(checks ...Check) { r.Server = append(r.Server, checks...) }

// passes reports an error as a problem. The executor's errors say what to try.
func (r *Report) passes(name string, err error) bool {
	if err != nil {
		r.add(Check{Name: name, Verdict: Problem, Detail: err.Error()})
	}
	return err == nil
}

// dryRun does what a campaign does before it mutates, and looks closer.
func (r *Report) dryRun(ctx context.Context, o Options) {
	given, dictionary := r.load(o)
	// A seed that leaks is as fit for fuzzing as any, and the check is slow.
	o.Server.NoLeaks = !o.Server.Leaks
	began := time.Now()
	server, err := folder.OpenServer(ctx, o.Server, o.Seeds, o.Output)
	if !r.passes("start", err) {
		return
	}
	defer server.Close()
	r.add(good("start", "the server has the probes, and was ready after %v", time.Since(began).Round(time.Millisecond)))
	var uncalibrated error
	if len(given) > 0 {
		uncalibrated = server.Calibrate(given)
	}
	ready := server.Ready()
	r.Address = ready.Address
	r.add(good("address", "it takes clients on %s", ready.Address))
	if len(given) == 0 {
		return
	}
	if r.passes("calibration", uncalibrated) {
		r.add(resetCheck(ready, o.Server), timeoutCheck(ready, o.Server))
	} else {
		// One seed is enough to show what goes wrong, and each may take the whole time-out.
		given = given[:1]
	}
	inspection, err := inspect.Inspect(server, spread(given, maxSeeds), schemas.CalibrationRuns, schemas.MethodLearned)
	if !r.passes("dry run", err) {
		return
	}
	r.Reset = ready.Reset
	for _, result := range inspection.Results {
		r.Seeds = append(r.Seeds, &Seed{Result: result, Ignored: map[int]Ignored{}})
		r.Calls = append(r.Calls, result.Replay.Calls...)
	}
	slices.Sort(r.Calls)
	r.Calls = slices.Compact(r.Calls)
	if uncalibrated != nil {
		return
	}
	r.add(r.callsCheck(), r.outcomesCheck(len(given)), edgesCheck(inspection), r.repliesCheck(), r.statesCheck(inspection.Epsilon))
	if unexamined, err := r.findIgnored(inspection, o.Progress); r.passes("messages", err) {
		r.add(r.messagesCheck(unexamined))
	}
	r.tryMutants(server, spread(given, maxSeeds), dictionary, o)
}

func (r *Report) load(o Options) (given []schemas.Seed, dictionary [][]byte) {
	if o.Dictionary != "" {
		if tokens, err := seeds.LoadDictionary(o.Dictionary, o.Server.Notify); r.passes("dictionary", err) {
			dictionary = tokens
			r.add(good("dictionary", "tokens: %d", len(tokens)))
		}
	}
	if o.Seeds == "" {
		r.add(Check{"seeds", Warning, "none were given, so nothing was sent", "name them with -i; `statewalk seeds` makes some"})
		return nil, nil
	}
	given, err := o.Reading.Inputs([]string{o.Seeds}, o.Server.Notify)
	if !r.passes("seeds", err) {
		return nil, nil
	}
	r.add(good("seeds", "%d in %s", len(given), o.Seeds))
	return given, dictionary
}

// spread picks n at even distances, since neighbours by name tend to be alike.
func spread(all []schemas.Seed, n int) (picked []schemas.Seed) {
	n = min(n, len(all))
	for i := range n {
		picked = append(picked, all[i*len(all)/n])
	}
	return picked
}

func resetCheck(ready *schemas.Ready, o executor.Options) Check {
	const name = "reset"
	switch {
	case o.Reset != "":
		return good(name, "%s, as --reset says", ready.Reset)
	case ready.Reset == schemas.ResetCold:
		return Check{name, Warning, "it is started anew for each input, which is slow: " + ready.ResetReason, "use the server's single-process or single-thread mode, if it has one"}
	case len(ready.Exceptions) > 0:
		return good(name, "%s; %s", ready.Reset, executor.DescribeExceptions(ready))
	case ready.ResetReason != "":
		return good(name, "%s, which behaves like a fresh start; nothing faster does, since %s", ready.Reset, ready.ResetReason)
	}
	return good(name, "it is reset in place, which behaves like a fresh start")
}

func timeoutCheck(ready *schemas.Ready, o executor.Options) Check {
	if o.Timeout > 0 {
		return good("time-out", "%v for a message, as -t says", ready.Timeout)
	}
	return good("time-out", "%v for a message, going by the seeds' slowest", ready.Timeout)
}

func (r *Report) callsCheck() Check {
	const name = "I/O calls"
	if len(r.Calls) == 0 {
		return Check{name, Warning, "none was seen to move the client's bytes", "name the server's own functions in TRACE_CUSTOM_RECEIVE and TRACE_CUSTOM_SEND, and build it again"}
	}
	return good(name, "%s", strings.Join(r.Calls, ", "))
}

// count returns how many seeds have a trait, and the name of the first.
func (r *Report) count(has func(*Seed) bool) (n int, first string) {
	for _, seed := range r.Seeds {
		if has(seed) {
			n++
			first = cmp.Or(first, text.ShellQuote(seed.Path))
		}
	}
	return n, first
}

func (r *Report) outcomesCheck(given int) Check {
	const name = "outcomes"
	tried := fmt.Sprint(len(r.Seeds))
	if given > len(r.Seeds) {
		tried += fmt.Sprintf(" (picked from %d)", given)
	}
	if n, first := r.count(func(s *Seed) bool { return s.Replay.Finding != nil }); n > 0 {
		return Check{name, Warning, fmt.Sprintf("seeds that crash or hang the server: %d of %s, such as %s", n, tried, first), "look at them with `statewalk run`; fuzzing goes on with the others"}
	}
	return good(name, "seeds that the server survives: all %s", tried)
}

const steadyAdvice = "switch off the server's timers, background threads and outside lookups, and leave out --real"

func edgesCheck(report *inspect.Report) Check {
	const name = "edges"
	detail := fmt.Sprintf("%d covered, %d unstable", report.Edges, report.UnstableEdges)
	switch {
	case report.Edges == 0:
		return Check{name, Problem, "the seeds ran no code that has probes", "build all of the server with `statewalk cc`, and not only link it"}
	case float64(report.Edges-report.UnstableEdges) < steadyShare*float64(report.Edges):
		return Check{name, Warning, detail + ", so inputs will be kept by chance", steadyAdvice}
	}
	return good(name, "%s", detail)
}

func (r *Report) repliesCheck() Check {
	const name = "replies"
	if n, first := r.count(func(s *Seed) bool { return len(s.UnstableReplies) > 0 }); n > 0 {
		return Check{
			name, Warning, fmt.Sprintf("unstable for %d of %d seeds, such as %s", n, len(r.Seeds), first),
			steadyAdvice + "; if a later message must repeat what differs, copy it with --hook",
		}
	}
	return good(name, "the same in each of %d runs", schemas.CalibrationRuns)
}

func (r *Report) statesCheck(epsilon int) Check {
	const name = "states"
	seen := map[schemas.StateID]bool{}
	for _, seed := range r.Seeds {
		for _, state := range seed.States {
			seen[state] = true
		}
	}
	delete(seen, schemas.StartState)
	detail := fmt.Sprintf("%d besides the start, with ε %d", len(seen), epsilon)
	switch n, first := r.count(func(s *Seed) bool { return len(s.UnstableStates) > 0 }); {
	case n > 0:
		return Check{name, Warning, fmt.Sprintf("%s; unstable for %d of %d seeds, such as %s", detail, n, len(r.Seeds), first), steadyAdvice}
	case slices.ContainsFunc(r.Seeds, func(s *Seed) bool { return s.Replay.Execution.Trace.Truncated }):
		return Check{name, Warning, detail + "; snapshots leave out some memory, beyond 16 MiB in all or 4 MiB of one object", "make its caches and pools smaller, if they can be set"}
	case len(seen) < 2:
		return Check{name, Warning, detail + ", so only coverage will steer at first", "add a seed that logs in or opens a session, if the protocol has such a step"}
	}
	return good(name, "%s; the same in each run", detail)
}

func (r *Report) messagesCheck(unexamined int) Check {
	const name = "messages"
	var total, ignored int
	counts := map[Ignored]int{}
	for _, seed := range r.Seeds {
		total += len(seed.Input)
		ignored += len(seed.Ignored)
		for _, why := range seed.Ignored {
			counts[why]++
		}
	}
	parts := []string{fmt.Sprintf("%d of %d ignored", ignored, total)}
	for _, why := range []Ignored{Undelivered, NoEffect, LikeJunk} {
		if counts[why] > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", why.explain(), counts[why]))
		}
	}
	if unexamined > 0 {
		parts = append(parts, fmt.Sprintf("not examined: %d", unexamined))
	}
	if ignored == 0 {
		return good(name, "%s", strings.Join(parts, "; "))
	}
	return Check{name, Warning, strings.Join(parts, "; "), "unless that is meant, check the seeds' line ends, passwords, session IDs and checksums, or record them anew with `statewalk seeds record`"}
}
