package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"statewalk/internal/text"
	"statewalk/schemas"
	"statewalk/test/statesuite"
)

// A scoring is the benchmark of the states, on servers where the true ones are known.
type scoring struct {
	chosen, verbose bool
	keep            string
	// duration is that of each campaign, or 0 for none.
	duration time.Duration
}

func addScoringFlags() *scoring {
	s := &scoring{duration: 5 * time.Second}
	flag.BoolVar(&s.chosen, "states", false, "score the inferred states of the named servers, or of all: "+strings.Join(statesuite.Names(), ", "))
	flag.BoolVar(&s.verbose, "v", false, "with -states, also print each confusion table")
	flag.StringVar(&s.keep, "keep", "", "with -states, leave each server with its inputs and campaigns in a new folder in `DIR`")
	return s
}

// A way gets a method's states as a user would.
type way struct {
	title string
	infer func(ctx context.Context, server *statesuite.Server, method string) (*statesuite.Outcome, error)
}

func (s *scoring) ways() []way {
	run := func(ctx context.Context, server *statesuite.Server, method string) (*statesuite.Outcome, error) {
		return server.Run(ctx, method)
	}
	ways := []way{{"`run`, on the seeds and mutations of them", run}}
	if s.duration == 0 {
		return ways
	}
	fuzz := func(ctx context.Context, server *statesuite.Server, method string) (*statesuite.Outcome, error) {
		return server.Fuzz(ctx, method, s.duration)
	}
	return append(ways, way{fmt.Sprintf("`fuzz --time %v`, from the seeds alone", s.duration), fuzz})
}

// run writes a Markdown table for each way.
func (s *scoring) run(ctx context.Context, w io.Writer, names []string) (err error) {
	dir := s.keep
	if dir != "" {
		err = os.MkdirAll(dir, 0o755)
	} else if dir, err = os.MkdirTemp("", "statewalk-bench"); err == nil {
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	if err != nil {
		return err
	}
	if len(names) == 0 {
		names = statesuite.Names()
	}
	servers := make([]*statesuite.Server, len(names))
	for i, name := range names {
		servers[i], err = statesuite.Build(ctx, name, dir)
		if err != nil {
			return err
		}
	}
	for _, way := range s.ways() {
		fmt.Fprintf(w, "%s: precision / recall (states).\n\n", way.title)
		fmt.Fprintln(w, "| Server | True states | `learned` | `paper` | Reply codes |\n|---|--:|---|---|---|")
		for _, server := range servers {
			if err := s.writeRow(ctx, w, way, server); err != nil {
				return fmt.Errorf("%s: %w", server.Name, err)
			}
		}
		fmt.Fprintln(w)
	}
	return nil
}

// writeRow scores the reply codes on the inputs of the learned method.
func (s *scoring) writeRow(ctx context.Context, w io.Writer, way way, server *statesuite.Server) error {
	learned, err := way.infer(ctx, server, schemas.MethodLearned)
	if err != nil {
		return err
	}
	paper, err := way.infer(ctx, server, schemas.MethodPaper)
	if err != nil {
		return err
	}
	row := fmt.Sprintf("| %s | %d |", server.Name, len(server.States))
	for _, column := range []struct {
		name      string
		confusion *statesuite.Confusion
	}{{schemas.MethodLearned, &learned.States}, {schemas.MethodPaper, &paper.States}, {"reply codes", &learned.Codes}} {
		if s.verbose {
			fmt.Fprintf(os.Stderr, "%s, %s: %v", server.Name, column.name, column.confusion)
		}
		score := column.confusion.Score()
		row += fmt.Sprintf(" %.3f / %.3f (%d)", score.Precision, score.Recall, score.States)
		if seen := len(column.confusion.Truths()); seen != len(server.States) {
			row += ", on " + text.Count(seen, "true state")
		}
		row += " |"
	}
	_, err = fmt.Fprintln(w, row)
	return err
}
