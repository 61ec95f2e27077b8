package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"statewalk/internal/campaign/known"
	"statewalk/internal/cli/console"
	"statewalk/internal/folder"
	"statewalk/internal/text"
	"statewalk/internal/tool/sarif"
)

// A gate is what CI wants done with a campaign's findings.
type gate struct {
	fail             bool
	knownFile, sarif string
	known            known.List
}

func addGate(cmd *cobra.Command) *gate {
	g := new(gate)
	cmd.Flags().BoolVar(&g.fail, "fail-on-finding", false, "exit with status 3 if the campaign has a finding that is not known")
	cmd.Flags().StringVar(&g.knownFile, "known", "", "`FILE` of findings to ignore: an ID, a title or a function on each line")
	cmd.Flags().StringVar(&g.sarif, "sarif", "", "write the findings to `FILE` as SARIF 2.1.0")
	return g
}

// addGateFlags returns a function that fuzzes into dir, and then applies the gate.
func addGateFlags(cmd *cobra.Command) func(dir string, fuzz func(known.List) error) error {
	g := addGate(cmd)
	return func(dir string, fuzz func(known.List) error) error {
		if err := g.prepare(); err != nil {
			return err
		}
		if err := fuzz(g.known); err != nil || !g.fail && g.sarif == "" {
			return err
		}
		// Ctrl-C is an ordinary end of fuzzing.
		listing, t, err := folder.ReadFindings(context.WithoutCancel(cmd.Context()), dir, console.New(os.Stderr).Notify)
		if err != nil {
			return failed(err)
		}
		g.mark(listing)
		return g.judge(listing, t.Fuzzed)
	}
}

// prepare finds what is wrong with the files before hours go into fuzzing.
func (g *gate) prepare() (err error) {
	if g.knownFile != "" {
		g.known, err = known.Load(g.knownFile)
	}
	if info, missing := os.Stat(g.sarif); missing == nil && info.IsDir() {
		err = errors.Join(err, fmt.Errorf("--sarif needs the name of a file, and %s is a folder", g.sarif))
	}
	return failed(err)
}

func (g *gate) mark(listing folder.Listing) {
	if unused := g.known.Mark(listing); len(unused) > 0 {
		fmt.Fprintf(os.Stderr, "known findings that this campaign does not have: %d, the first in line %d (%s)\n",
			len(unused), unused[0].Line, text.Escape([]byte(unused[0].Text)))
	}
}

var errNotFuzzed = errors.New("the last session gave the server no mutated input, so it has shown nothing: " +
	"give it more --time, and see with `statewalk doctor` that the server reads the seeds")

// judge takes whether the last session has fuzzed at all.
func (g *gate) judge(listing folder.Listing, fuzzed bool) (err error) {
	if g.sarif != "" {
		if err := g.writeSARIF(listing); err != nil {
			return failed(fmt.Errorf("writing SARIF: %w", err))
		}
	}
	for _, f := range listing {
		if g.fail && f.Remains() && !f.Known {
			fmt.Fprintf(os.Stderr, "failing for %s  %s\n", text.Escape([]byte(f.ID)), text.Escape([]byte(f.Title)))
			err = errFinding
		}
	}
	if err == nil && !fuzzed && (g.fail || g.sarif != "") {
		return failed(errNotFuzzed)
	}
	return err
}

func (g *gate) writeSARIF(listing folder.Listing) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	var out bytes.Buffer
	if err := sarif.Write(&out, listing, sarif.Root(dir), version()); err != nil {
		return err
	}
	if g.sarif == "-" {
		_, err = out.WriteTo(os.Stdout)
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(g.sarif), 0o777), os.WriteFile(g.sarif, out.Bytes(), 0o666))
}
