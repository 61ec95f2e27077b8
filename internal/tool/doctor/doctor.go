// Package doctor checks the machine, and tries a server with its seeds: `statewalk doctor`.
//
// Each check gives a verdict, and only a problem stops fuzzing. machine.go has the checks of the machine, and dryrun.go
// those of a server, which is started and calibrated as for a campaign. ignored.go finds the messages that the server
// ignores, such as a login that fails: it runs the seed again with junk in the place of each, and compares. A seed that
// is meant to be refused is marked too. mutants.go tries the reset on mutated inputs. Nothing is written to the
// campaign's folder.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"statewalk/executor"
	"statewalk/internal/seeds"
	"statewalk/internal/tool/inspect"
	"statewalk/schemas"
)

// Options say what to examine. Without a server command, that is only the machine.
type Options struct {
	Server executor.Options
	// Seeds and Dictionary may be empty.
	Seeds, Dictionary string
	Reading           seeds.Options
	// Output is where the campaign would go; the current folder if empty.
	Output string
	// SharedArchive says that a running ClickHouse is named, so that none need be installed.
	SharedArchive bool
	// Compare is how many mutated inputs are to be compared with cold starts.
	Compare int
	// Progress hears how many messages have been compared with junk, and Compared how many of those inputs with cold starts.
	Progress, Compared func(done, total int)
}

// A Verdict is how a check came out.
type Verdict string

// Only a Problem stops fuzzing.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Problem Verdict = "problem"
)

// A Check is one thing that was looked at.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	// Advice says what to do, unless Detail does or nothing is wrong.
	Advice string `json:"advice,omitempty"`
}

func good(name, format string, args ...any) Check {
	return Check{Name: name, Verdict: OK, Detail: fmt.Sprintf(format, args...)}
}

// A Report is what the doctor found, and what --json prints.
type Report struct {
	// Ready says that no check is a problem.
	Ready   bool    `json:"ready"`
	Machine []Check `json:"machine"`
	Server  []Check `json:"server"`
	// Address is known once the server has started, and Reset once seeds have run.
	Address string        `json:"address,omitempty"`
	Reset   schemas.Reset `json:"reset,omitempty"`
	// Calls names the functions that moved the client's bytes.
	Calls []string `json:"calls"`
	Seeds []*Seed  `json:"seeds"`
	// Mutants is nil unless mutated inputs were tried.
	Mutants *Mutants `json:"mutants,omitempty"`
}

// A Seed is one seed's conversation.
type Seed struct {
	*inspect.Result
	// Ignored says why for each message that was, counting from 1.
	Ignored map[int]Ignored
}

// Examine fails only if ctx ends. Whatever else goes wrong is in the report.
func Examine(ctx context.Context, o Options) (*Report, error) {
	r := &Report{Machine: checkMachine(ctx, o), Server: []Check{}, Calls: []string{}, Seeds: []*Seed{}}
	// Without its sandbox, the server would only fail with the same words.
	if len(o.Server.Command) > 0 && !slices.Contains(r.Problems(), sandboxCheck) {
		r.dryRun(ctx, o)
	}
	r.Ready = len(r.Problems()) == 0
	return r, ctx.Err()
}

// Problems names the checks that stop fuzzing.
func (r *Report) Problems() (names []string) {
	for _, check := range slices.Concat(r.Machine, r.Server) {
		if check.Verdict == Problem && !slices.Contains(names, check.Name) {
			names = append(names, check.Name)
		}
	}
	return names
}
