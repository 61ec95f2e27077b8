package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"statewalk/executor"
	"statewalk/internal/folder"
	"statewalk/internal/tool/coverage"
)

func (a *app) coverageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "coverage [flags] DIR|INPUT... [-- SERVER [ARGS]]",
		Short:   "Show which lines and branches of the server's source a corpus runs",
		Long:    "It needs no other build. DIR is a campaign's folder, whose server is the default. An INPUT is a file or a folder of them.",
		Example: "  statewalk coverage out --lcov out.info\n  statewalk coverage seeds --exclude vendor -- ./server --config server.conf",
	}
	var o coverage.Options
	flags := cmd.Flags()
	lcov := flags.String("lcov", "", "also write a tracefile for genhtml to `FILE`")
	flags.StringArrayVar(&o.Filter.Include, "include", nil, "count only source files that match `PATTERN`, a glob for whole names anywhere in a path, as in src or '*.c' (repeatable)")
	flags.StringArrayVar(&o.Filter.Exclude, "exclude", nil, "leave out source files that match `PATTERN`, even if included (repeatable)")
	asJSON := addJSONFlag(cmd)
	addInputFlags(cmd, &o.Reading)
	server := a.addServerFlags(cmd, "1000", "auto")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := o.Filter.Check(); err != nil {
			return err
		}
		switch dash := cmd.ArgsLenAtDash(); {
		case dash == 0 || len(args) == 0:
			return errors.New("no input: name a campaign's folder, or inputs and then the server after --")
		case dash < 0:
			o.Paths = slices.Clone(args)
			o.Server, err = campaignServer(cmd, server, args)
		default:
			o.Paths, o.Server, err = server.split(cmd)
		}
		if err != nil {
			return err
		}
		o.Progress = a.screen.Counter("measuring coverage")
		report, err := coverage.Measure(cmd.Context(), o)
		a.screen.Clear()
		if err != nil {
			return failed(err)
		}
		return failed(writeCoverage(report, *asJSON, *lcov))
	}
	return cmd
}

// campaignServer runs the server as the first campaign among the paths did, except where the user's flags differ.
func campaignServer(cmd *cobra.Command, server *serverFlags, paths []string) (options executor.Options, err error) {
	i := slices.IndexFunc(paths, func(path string) bool { _, isCampaign := folder.Corpus(path); return isCampaign })
	if i < 0 {
		return options, fmt.Errorf("%s is no campaign's folder, so put the server's command after --", paths[0])
	}
	session, err := server.inheritLast(cmd, paths[i])
	if err != nil {
		return options, err
	}
	_, options, err = server.split(cmd)
	options.Reset = cmp.Or(options.Reset, session.Ready.Reset)
	return options, err
}

// writeCoverage prints the summary even if the tracefile cannot be written.
func writeCoverage(report *coverage.Report, asJSON bool, lcov string) (err error) {
	if lcov != "" {
		err = os.WriteFile(lcov, report.LCOV(), 0o644)
		if err != nil {
			err = fmt.Errorf("cannot write the tracefile: %w", err)
		}
	}
	return errors.Join(err, printResult(asJSON, report, report.WriteText))
}
