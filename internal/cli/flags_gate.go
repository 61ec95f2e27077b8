package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/campaign/known"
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

func addGateFlags(cmd *cobra.Command) *gate {
	g := new(gate)
	flags := new(pflag.FlagSet)
	flags.BoolVar(&g.fail, "fail-on-finding", false, "exit with status 3 if the campaign has a finding that is neither fixed nor known")
	flags.StringVar(&g.knownFile, "known", "", "`FILE` of findings to ignore: an ID, a title or a function on each line")
	flags.StringVar(&g.sarif, "sarif", "", "write the findings as SARIF 2.1.0 to `FILE`, or with - to the standard output")
	share(cmd, "Flags for CI", flags, Setting)
	return g
}

// wanted reports whether judge has anything to do.
func (g *gate) wanted() bool { return g.fail || g.sarif != "" }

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

// mark notes in the listing which findings are known, and says if the list has others.
func (g *gate) mark(listing folder.Listing) {
	if unused := g.known.Mark(listing); len(unused) > 0 {
		fmt.Fprintf(os.Stderr, "known findings that this campaign does not have: %d, the first in line %d (%s)\n",
			len(unused), unused[0].Line, text.Escape([]byte(unused[0].Text)))
	}
}

var errNotFuzzed = errors.New("the last session gave the server no mutated input, so it has shown nothing: " +
	"give it more --time, and see with `statewalk doctor` that the server reads the seeds")

// judge writes the SARIF file, and returns errFinding if a finding fails the run. A session that has not
// fuzzed at all must not pass either.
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
	if err == nil && !fuzzed && g.wanted() {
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
