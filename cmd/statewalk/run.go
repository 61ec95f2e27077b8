package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"statewalk/internal/console"
	"statewalk/internal/inspect"
	"statewalk/schemas"
)

func runCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] INPUT... -- SERVER [ARGS]",
		Short: "Send inputs to a server, and show conversation, states and outcome",
		Long: "Send inputs to a server, and show conversation, states and outcome.\n" +
			"An INPUT is a file or a folder of them. The exit status is 3 if one crashes or hangs the server.",
	}
	var asJSON, withOutput bool
	var o inspect.Options
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each input")
	cmd.Flags().BoolVarP(&withOutput, "verbose", "v", false, "also show what the server printed")
	cmd.Flags().IntVar(&o.Runs, "runs", schemas.CalibrationRuns, "run each input `N` times, to calibrate and to measure stability")
	server := addServerFlags(cmd, secrets, "1000", string(schemas.ResetCold))

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch o.Paths, o.Server, err = server.split(cmd, args); {
		case err != nil:
			return err
		case len(o.Paths) == 0:
			return errors.New("no input: name a file before --")
		case o.Runs < 1:
			return errors.New("--runs must be at least 1")
		}
		o.Server.Notify = console.New(os.Stderr).Notify
		report, err := inspect.Run(cmd.Context(), o)
		switch {
		case err != nil:
		case asJSON:
			err = report.WriteJSON(os.Stdout)
			fmt.Fprintln(os.Stderr, report.Summary())
		default:
			err = report.WriteText(os.Stdout, withOutput)
		}
		if err == nil && report.Failed() {
			return errFinding
		}
		return failed(err)
	}
	return cmd
}
