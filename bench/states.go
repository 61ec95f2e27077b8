package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/internal/text"
	"statewalk/schemas"
	"statewalk/test/statesuite"
)

// A scoring is the benchmark of the states, on the servers of test/statesuite, whose true states are known.
type scoring struct {
	verbose bool
	keep    string
	// duration is that of each campaign, or 0 for none.
	duration time.Duration
}

// An inference returns the states that a method finds in a server, by one of the commands that a user would run.
type inference func(server *statesuite.Server, method string) (*statesuite.Outcome, error)

func (s scoring) run(ctx context.Context, names []string) {
	if len(names) == 0 {
		names = statesuite.Names()
	}
	if s.keep == "" {
		rig.InScratch(func(dir string) { s.runIn(ctx, dir, names) })
		return
	}
	rig.Check(os.MkdirAll(s.keep, 0o755))
	s.runIn(ctx, s.keep, names)
}

// runIn prints a Markdown table for `statewalk run`, and one for `statewalk fuzz`.
func (s scoring) runIn(ctx context.Context, dir string, names []string) {
	var servers []*statesuite.Server
	for _, name := range names {
		servers = append(servers, rig.Must(statesuite.Build(ctx, name, dir)))
	}
	table := func(title string, infer inference) {
		fmt.Printf("%s: precision / recall (states).\n", title)
		rig.MarkdownHeader(os.Stdout, "Server", "True states", "`learned`", "`paper`", "Reply codes")
		for _, server := range servers {
			s.printRow(server, infer)
		}
		fmt.Println()
	}
	table("`run`, on the seeds and mutations of them", func(server *statesuite.Server, method string) (*statesuite.Outcome, error) {
		return server.Run(ctx, method)
	})
	if s.duration > 0 {
		table(fmt.Sprintf("`fuzz --time %v`, from the seeds alone", s.duration), func(server *statesuite.Server, method string) (*statesuite.Outcome, error) {
			return server.Fuzz(ctx, method, s.duration)
		})
	}
}

// printRow scores the reply codes on the inputs of the learned method.
func (s scoring) printRow(server *statesuite.Server, infer inference) {
	learned, err := infer(server, schemas.MethodLearned)
	rig.Checkf(err, "%s", server.Name)
	paper, err := infer(server, schemas.MethodPaper)
	rig.Checkf(err, "%s", server.Name)
	cell := func(name string, confusion *statesuite.Confusion) string {
		if s.verbose {
			fmt.Fprintf(os.Stderr, "%s, %s: %v", server.Name, name, confusion)
		}
		score := confusion.Score()
		cell := fmt.Sprintf("%.3f / %.3f (%d)", score.Precision, score.Recall, score.States)
		if seen := len(confusion.Truths()); seen != len(server.States) {
			cell += ", on " + text.Count(seen, "true state")
		}
		return cell
	}
	rig.MarkdownRow(os.Stdout, server.Name, fmt.Sprint(len(server.States)),
		cell(schemas.MethodLearned, &learned.States), cell(schemas.MethodPaper, &paper.States), cell("reply codes", &learned.Codes))
}
