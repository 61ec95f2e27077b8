package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"statewalk/internal/tool/gdb"
	"statewalk/internal/tool/inspect"
	"statewalk/schemas"
)

// runCommand is `statewalk run`. Its work is done in internal/tool/inspect.
func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] INPUT... -- SERVER [ARGS]",
		Short: "Send inputs to a server, and show conversation, states and outcome",
		Long: "An INPUT is a file or a folder of them. The exit status is 3 if one crashes or hangs the server.\n" +
			"States are numbered for these inputs, and not as in a campaign.",
	}
	var asJSON, debug bool
	var gdbCommands []string
	var o inspect.Options
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each input")
	cmd.Flags().IntVar(&o.Runs, "runs", schemas.CalibrationRuns, "run each input `N` times, to calibrate and to measure stability")
	defineMethodFlag(cmd.Flags(), &o.Method, "infer states by the `METHOD` learned or paper (default learned)")
	Setting.put(cmd.Flags(), "inference")
	cmd.Flags().BoolVar(&debug, "gdb", false, "attach gdb to the server, and run one input without a time-out until it stops")
	cmd.Flags().StringArrayVar(&gdbCommands, "gdb-command", nil, "give gdb this `COMMAND` first, as in 'break parse' (repeatable; implies --gdb)")
	verbose := addVerboseFlag(cmd)
	addInputFlags(cmd, &o.Reading)
	server := a.addServerFlags(cmd, "1000", string(schemas.ResetCold))
	server.addFoundIn(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		o.Paths, o.Server, err = server.split(cmd)
		switch {
		case err != nil:
			return err
		case len(o.Paths) == 0:
			return errors.New("no input: name a file before --")
		case o.Runs < 1:
			return errors.New("--runs must be at least 1")
		}
		if debug || len(gdbCommands) > 0 {
			return runUnderGDB(cmd, o, gdbCommands)
		}
		report, err := inspect.Run(cmd.Context(), o)
		switch {
		case err != nil:
		case asJSON:
			err = report.WriteJSON(os.Stdout)
			fmt.Fprintln(os.Stderr, report.Summary())
		default:
			err = report.WriteText(os.Stdout, *verbose)
		}
		if err == nil && report.Failed() {
			return errFinding
		}
		return failed(err)
	}
	return cmd
}

func runUnderGDB(cmd *cobra.Command, o inspect.Options, commands []string) error {
	inputs, err := o.Reading.Inputs(o.Paths, o.Server.Notify)
	if err != nil {
		return failed(err)
	}
	crashes, err := gdb.Run(cmd.Context(), o.Server, inputs, commands)
	if crashes {
		return errFinding
	}
	return failed(err)
}
