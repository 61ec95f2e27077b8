package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"statewalk/executor/hook"
	"statewalk/internal/cli/console"
	"statewalk/internal/folder"
	"statewalk/internal/seeds"
	"statewalk/internal/tool/send"
	"statewalk/internal/tool/triage"
)

func triageCommands(secrets secrets) []*cobra.Command {
	return []*cobra.Command{minimizeCommand(secrets), sendCommand()}
}

func minimizeCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{
		Use: "minimize INPUT|FOLDER -o OUT [flags] -- SERVER [ARGS]", Aliases: []string{"minimise"},
		Short: "Shrink an input or a corpus",
		Long: "Shrink an input or a corpus, and leave the original as it is.\n" +
			"An input that crashes or hangs the server keeps its bug, and any other its coverage. Of a FOLDER\n" +
			"of inputs or a campaign, few and small inputs are kept that have all of its coverage and bugs.",
		Example: "  statewalk minimize crash.raw -o small.raw -- ./server\n  statewalk minimize out -o seeds2 -- ./server",
	}
	m := triage.Minimization{Out: os.Stdout}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&m.Output, "output", "o", "", "`PATH` of the smaller input, or of a new folder for the corpus")
	cmd.Flags().DurationVar(&m.Budget, "time", 2*time.Minute, "shrink one input for at most this long")
	cmd.Flags().BoolVar(&m.HitCounts, "hit-counts", false, "also keep how often each edge runs, roughly")
	addReadingFlags(cmd, &m.Reading)
	server := addServerFlags(cmd, secrets, "1000, or calibrated if the server survives", "auto")
	server.addFoundIn(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		args, m.Server, err = server.split(cmd, args)
		switch {
		case err != nil:
			return err
		case len(args) != 1:
			return errors.New("name one input, or one folder, before --")
		case m.Output == "":
			return errors.New("no place for the result: name one with -o")
		case m.Budget <= 0:
			return errors.New("--time must be positive")
		}
		m.Path, m.Server.Notify = args[0], console.New(os.Stderr).Notify
		return failed(m.Run(cmd.Context()))
	}
	return cmd
}

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "send INPUT -N ADDR [flags]", Short: "Send an input to an ordinary server that is running already",
		Long: "Send an input to an ordinary server that is running already, and show the conversation.\n" +
			"INPUT is a file, or a finding's folder. No sandbox protects that server or its files: use one of your own\n" +
			"that you can afford to lose. The exit status is 3 if the server goes away or stops greeting clients.",
		Example: "  statewalk send out/findings/crash-09b734785af3-41 -N tcp://127.0.0.1/2200",
	}
	client := send.Client{Out: os.Stdout}
	var reading seeds.Options
	cmd.Flags().SortFlags = false
	address := cmd.Flags().StringP("address", "N", "", "the server's `ADDR`: tcp://HOST/PORT, udp://HOST/PORT or unix://PATH")
	cmd.Flags().DurationVar(&client.Wait, "wait", 500*time.Millisecond, "how long to wait for each reply")
	fixer := cmd.Flags().String("hook", "", "let the shell `COMMAND` fix up each message before it is sent")
	addReadingFlags(cmd, &reading)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case len(args) != 1:
			return errors.New("name one input")
		case *address == "":
			return errors.New("no address: name the server's with -N, as in -N tcp://127.0.0.1/2200")
		case client.Wait <= 0:
			return errors.New("--wait must be positive")
		}
		client.Address, err = send.ParseAddress(*address)
		if err != nil {
			return err
		}
		given, err := reading.Inputs([]string{folder.InputOf(args[0])}, console.New(os.Stderr).Notify)
		if err != nil {
			return failed(err)
		} else if len(given) != 1 {
			return fmt.Errorf("%s has %d inputs; name one", args[0], len(given))
		}
		if *fixer != "" {
			running, err := hook.Start(cmd.Context(), *fixer, "")
			if err != nil {
				return failed(err)
			}
			defer running.Close()
			client.Fix = running.Fix
		}
		fate, err := client.Send(cmd.Context(), given[0].Input)
		if err != nil {
			return failed(err)
		}
		fmt.Println(fate)
		if fate != send.Alive {
			return errFinding
		}
		return nil
	}
	return cmd
}
